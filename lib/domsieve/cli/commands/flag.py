"""`domsieve flag`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

import domsieve
from domsieve import defaults
from domsieve.cli.annotation_output import OUTPUT_PATTERNS, write_annotation
from domsieve.cli.command import Command
from domsieve.cli.genome_options import (
    FlaggingOptions,
    GenomeOptions,
    add_flagging_options,
    add_input_options,
    add_tree_options,
)
from domsieve.cli.options import FILE, FILE_OR_DIRECTORY, FRACTION, add_files_option, add_run_options, add_show_options
from domsieve.cli.run import Invocation, start_run
from domsieve.errors import InputError, format_list
from domsieve.formats.inputs import Input

if TYPE_CHECKING:
    import pyarrow as pa

_PROTEOMES_PER_BATCH = 50


@dataclass(frozen=True)
class FlagOptions:
    decoys: list[Input]
    proteomes: list[Input]
    profiles: tuple[Path, ...]
    completeness: Path | None
    min_confidence: float | None
    max_fdr: float | None
    show: tuple[str, ...]
    show_first: int
    flagging: FlaggingOptions
    genomes: GenomeOptions


@click.command("flag", cls=Command, short_help="Tell which of your existing domain hits to trust.")
@add_run_options
@add_files_option("decoys", "Hits on the reversed proteomes, from `assign`; they give q-values.", "genome")
@add_files_option("proteomes", "The FASTA that was searched, for product names and proteins without domains.", "genome")
@click.option(
    "--profiles",
    type=FILE_OR_DIRECTORY,
    multiple=True,
    help="The profiles that were searched, for descriptions. Repeatable.",
)
@click.option(
    "--completeness", type=FILE, help="CheckM's or CheckM2's table; absence from a partial genome counts less."
)
@click.option(
    "--min-confidence",
    type=FRACTION,
    help=f"Minimum confidence of an added hit.  [default without decoys: {defaults.MIN_CONFIDENCE}]",
)
@click.option(
    "--max-fdr",
    type=FRACTION,
    help=f"Instead, add hits up to this false discovery rate.  [default with --decoys: {defaults.MAX_FDR}]",
)
@add_flagging_options
@add_show_options("A family", defaults.SHOWN_FAMILIES, "those with most flags")
@add_input_options
@add_tree_options
def run_flag(options: FlagOptions, invocation: Invocation) -> None:
    """Tell which domain hits to trust, and flag weak hits to a family that the genome's relatives lack.

    INPUT is domain hits, weak ones included: a file for each genome, or one table with a genome column.
    Writes the files of `domsieve annotate`, without its search.
    """
    genomes = options.genomes
    inputs = {file.path.resolve() for file in genomes.inputs}
    if duplicates := [file.label for file in options.decoys if file.path.resolve() in inputs]:
        raise InputError(
            f"{format_list(duplicates)}: given both as real hits and as decoys. Provide decoys only after --decoys."
        )
    with start_run(invocation, [*OUTPUT_PATTERNS, *genomes.list_tree_outputs(invocation.output_directory)]) as run:
        completeness_by_genome = domsieve.read_completeness(options.completeness) if options.completeness else None
        profiles = domsieve.ProfileLibrary.read(options.profiles) if options.profiles else None
        proteins = _read_protein_table(options.proteomes) if options.proteomes else None
        assignments, tree = genomes.read_inputs(allow_trivial_tree=True)
        flags = domsieve.flag_isolated(
            assignments,
            tree,
            second=genomes.read_additional(options.flagging.second),
            decoys=genomes.read_decoys(options.decoys),
            completeness=completeness_by_genome,
            min_confidence=options.min_confidence,
            max_fdr=options.max_fdr,
            weak_evalue=options.flagging.weak_evalue,
            max_copies=options.flagging.max_copies,
            base_evalue=options.flagging.base_evalue,
            gain_cost=options.flagging.gain_cost,
            loss_cost=options.flagging.loss_cost,
        )
        shown = [flags.find_family(family) for family in options.show] or flags.most_flagged(options.show_first)
        annotation = domsieve.tabulate_domains(
            flags, family_info=genomes.family_records, profiles=profiles, proteins=proteins
        )
        run.notes = annotation.notes | assignments.notes
        genomes.write_trees(tree, run.directory, invocation.output_directory)
        genomes.write_distances_if_requested(assignments, run.directory)
        write_annotation(annotation, run, shown)


def _read_protein_table(files: list[Input]) -> "pa.Table":
    """Read the proteomes in batches, so that their sequences need not fit in memory together."""
    import pyarrow as pa

    batch_count = math.ceil(len(files) / _PROTEOMES_PER_BATCH)
    batches = (files[first::batch_count] for first in range(batch_count))
    return pa.concat_tables(domsieve.read_proteins(batch).drop_sequences() for batch in batches)
