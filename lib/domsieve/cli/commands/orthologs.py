"""`domsieve orthologs`."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import (
    EVALUE,
    FILE,
    PERCENT,
    add_columns_option,
    add_files_option,
    add_format_option,
    add_genes_option,
    add_inputs,
    add_run_options,
    add_show_options,
)
from domsieve.cli.orthology_output import OUTPUT_PATTERNS, write_orthologs
from domsieve.cli.run import Invocation, start_run
from domsieve.errors import InputError
from domsieve.formats.inputs import Input


@dataclass(frozen=True)
class OrthologsOptions:
    inputs: list[Input]
    species: list[Input]
    species_tree: Path | None
    genes: tuple[Path, ...]
    format: defaults.OrthologyFormat
    no_paralogs: bool
    no_rearrange: bool
    skip_bad: bool
    keep_root: bool
    reroot: bool
    min_support: float | None
    max_evalue: float
    columns: str | None
    show: tuple[str, ...]
    show_first: int


@click.command(
    "orthologs", cls=Command, short_help="Tell orthologues from paralogues, by gene trees or reciprocal best hits."
)
@add_run_options
@add_inputs("INPUT", "name")
@add_files_option(
    "species",
    "Table of protein and species, or the FASTA of one species.",
    "species",
    default="the genomes that `search` and `align` record",
)
@click.option("--species-tree", type=FILE, help="Also call a node a duplication if it contradicts this tree.")
@add_genes_option
@add_format_option(defaults.OrthologyFormat, defaults.ORTHOLOGY_FORMAT)
@click.option("--no-paralogs", is_flag=True, help="List only the pairs of orthologues.")
@click.option("--no-rearrange", is_flag=True, help="Alignments: keep the trees as neighbour joining makes them.")
@click.option("--skip-bad", is_flag=True, help="Alignments: skip those that cannot be read.")
@click.option("--keep-root", is_flag=True, help="Gene trees: keep the root of rooted trees, even if another is better.")
@click.option("--reroot", is_flag=True, help="Gene trees: ignore their roots, even if no other is better.")
@click.option(
    "--min-support",
    type=PERCENT,
    help="Gene trees: branches with less support, in percent, make no duplication.  "
    f"[default: {defaults.MIN_SUPPORT:g} if there are support values]",
)
@click.option("--max-evalue", type=EVALUE, default=defaults.ORTHOLOGY_MAX_EVALUE, help="Hits: maximum E-value.")
@add_columns_option
@add_show_options("A family or protein", defaults.SHOWN_GENE_TREES, "those with most duplications")
def run_orthologs(options: OrthologsOptions, invocation: Invocation) -> None:
    """Tell orthologues from paralogues.

    INPUT is alignments of families (as from `align`), gene trees, or hits of all against all. Hits give only
    reciprocal best hits, which make more errors. Writes pairs.tsv, proteins.tsv and summary.tsv, and with trees
    orthogroups.tsv, families.tsv and gene_trees.nhx. For a protein, --show also lists its orthologues.
    """
    from domsieve.formats.homology import detect_homology_format

    with start_run(invocation, OUTPUT_PATTERNS) as run:
        kind = detect_homology_format(options.inputs) if options.format == "auto" else options.format
        if kind == "hits" and options.species_tree:
            raise InputError("Hits give no gene trees. Provide alignments, or omit --species-tree.")
        species_files = options.species or (options.inputs if kind == "trees" else [])  # NHX names the species itself
        species_map = domsieve.read_species(species_files) if species_files else None
        gene_table = domsieve.read_genes(options.genes) if options.genes else None
        if kind == "hits":
            hits = [
                domsieve.read_hits(file, columns=options.columns)
                for file in sorted(options.inputs, key=lambda file: file.name)
            ]
            result = domsieve.reciprocal_best_hits(hits, species_map, max_evalue=options.max_evalue, genes=gene_table)
        else:
            species_trees = domsieve.read_trees(options.species_tree) if options.species_tree else None
            if kind == "trees":
                trees = domsieve.read_gene_trees(options.inputs)
                result = domsieve.orthologs_from_trees(
                    trees,
                    species_map,
                    reroot=options.reroot,
                    keep_root=options.keep_root,
                    min_support=options.min_support,
                    genes=gene_table,
                    paralogs=not options.no_paralogs,
                    species_tree=species_trees,
                )
            else:
                alignments = domsieve.read_alignments(options.inputs, skip_bad=options.skip_bad, allow_single=True)
                result = domsieve.orthologs_from_alignments(
                    alignments,
                    species_map,
                    rearrange=not options.no_rearrange,
                    genes=gene_table,
                    paralogs=not options.no_paralogs,
                    species_tree=species_trees,
                )
        run.notes = dict(result.notes)
        write_orthologs(run, result, options.show, options.show_first)
