"""`domsieve annotate`."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.annotation_output import OUTPUT_PATTERNS, write_annotation
from domsieve.cli.command import Command
from domsieve.cli.commands.assign import HIT_TABLES
from domsieve.cli.genome_options import add_user_tree_options
from domsieve.cli.options import FILE, FRACTION, add_inputs, add_profiles_option, add_run_options
from domsieve.cli.run import Invocation, start_run
from domsieve.formats.inputs import Input


@dataclass(frozen=True)
class AnnotateOptions:
    inputs: list[Input]
    profiles: tuple[Path, ...]
    family_info: Path | None
    tree_files: tuple[Path, ...]
    skip_missing: bool
    max_fdr: float


@click.command("annotate", cls=Command, short_help="Find Pfam's own domains, and more at a known error rate.")
@add_run_options
@add_inputs("PROTEOME", "genome")
@add_profiles_option
@click.option("--family-info", type=FILE, help="Pfam-A.hmm.dat or Pfam-A.clans.tsv, for clans and nested domains.")
@add_user_tree_options
@click.option(
    "--max-fdr", type=FRACTION, default=defaults.MAX_FDR, help="False discovery rate among the added domains."
)
def run_annotate(options: AnnotateOptions, invocation: Invocation) -> None:
    """Find every domain that passes its gathering threshold, and add weaker ones at a measured error rate.

    PROTEOME is protein FASTA, a file for each genome; one is enough. Writes trusted.tsv, rejected.tsv,
    architectures.tsv, counts.tsv, events.tsv, domains.gff3, iTOL datasets, figures, and the raw hits.
    """
    patterns = [*OUTPUT_PATTERNS, "tree.nwk", "normalised.nwk", "tree.png", *(f"{name}.tsv" for name in HIT_TABLES)]
    with start_run(invocation, patterns) as run:
        annotation = domsieve.annotate_domains(
            options.inputs,
            domsieve.ProfileLibrary.read(options.profiles),
            family_info=domsieve.read_family_info(options.family_info) if options.family_info else None,
            tree=[tree for path in options.tree_files for tree in domsieve.read_trees(path)],
            skip_missing=options.skip_missing,
            max_fdr=options.max_fdr,
            hits_directory=run.directory,
        )
        run.notes = annotation.notes
        domsieve.write_tree(annotation.flags.tree.tree, run.directory / "tree.nwk")
        domsieve.write_tree(annotation.flags.tree.normalised, run.directory / "normalised.nwk")
        write_annotation(annotation, run, annotation.flags.most_flagged())
