"""`domsieve orthogroups`."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import (
    FILE,
    add_genes_option,
    add_inputs,
    add_run_options,
    add_seed_option,
    add_show_options,
    make_choice,
)
from domsieve.cli.orthology_output import OUTPUT_PATTERNS, write_orthologs
from domsieve.cli.run import Invocation, start_run
from domsieve.formats.inputs import Input


@dataclass(frozen=True)
class OrthogroupsOptions:
    inputs: list[Input]
    species_tree: Path | None
    genes: tuple[Path, ...]
    clusters: Path | None
    all_trees: bool
    engine: defaults.Engine
    sensitivity: defaults.Sensitivity
    no_paralogs: bool
    bootstrap: int
    seed: int
    show: tuple[str, ...]
    show_first: int


@click.command("orthogroups", cls=Command, short_help="From proteomes to orthogroups, core genes and a species tree.")
@add_run_options
@add_inputs("PROTEOME", "genome")
@click.option("--species-tree", type=FILE, help="Use this tree; nodes that contradict it are duplications too.")
@add_genes_option
@click.option("--clusters", type=FILE, help="Existing families of these proteins, instead of a new search.")
@click.option("--all-trees", is_flag=True, help="Also build the gene trees that cannot affect a result.")
@click.option(
    "--engine",
    type=make_choice(defaults.Engine),
    default=defaults.ENGINE,
    help="'auto' is diamond if it is installed, and otherwise phmmer.",
)
@click.option(
    "--sensitivity",
    type=make_choice(defaults.Sensitivity),
    default=defaults.ORTHOGROUP_SENSITIVITY,
    help="DIAMOND's mode for the search between genomes.",
)
@click.option("--no-paralogs", is_flag=True, help="List only the pairs of orthologues.")
@click.option(
    "--bootstrap",
    type=click.IntRange(min=0),
    default=defaults.SPECIES_TREE_BOOTSTRAP,
    help="Number of bootstrap replicates of the species tree.",
)
@add_seed_option("the bootstrap")
@add_show_options(
    "A protein whose orthologues to list, and whose tree", defaults.SHOWN_GENE_TREES, "those with most duplications"
)
def run_orthogroups(options: OrthogroupsOptions, invocation: Invocation) -> None:
    """Find the orthogroups, the single-copy core and the species tree of proteomes.

    PROTEOME is protein FASTA, a file for each genome. Writes orthogroups.tsv, counts.tsv, pairs.tsv, core.fasta with
    core_partitions.txt, species_tree.nwk and summary.tsv.
    """
    with start_run(invocation, [*OUTPUT_PATTERNS, "core.fasta", "core_partitions.txt"]) as run:
        result = domsieve.find_orthogroups(
            domsieve.read_proteins(options.inputs),
            species_tree=domsieve.read_trees(options.species_tree) if options.species_tree else None,
            genes=domsieve.read_genes(options.genes) if options.genes else None,
            clustering=domsieve.read_clustering(options.clusters) if options.clusters else None,
            all_trees=options.all_trees,
            proteins_of_interest=options.show,
            engine=options.engine,
            sensitivity=options.sensitivity,
            paralogs=not options.no_paralogs,
            bootstrap=options.bootstrap,
            seed=options.seed,
        )
        run.notes = dict(result.notes)
        _write_core(result.core, run.directory)
        write_orthologs(run, result.orthologs, options.show, options.show_first)


def _write_core(core: "domsieve.CoreAlignment", directory: Path) -> None:
    """Write the alignment, and its partitions in the RAxML format that IQ-TREE reads."""
    from domsieve.formats.fasta import write_fasta

    genomes = core.alignment.identifiers if core.alignment else []
    rows = map(core.alignment.get_row, range(len(genomes))) if core.alignment else []
    write_fasta(zip(("_".join(genome.split()) for genome in genomes), rows, strict=True), directory / "core.fasta")
    lines = (f"LG, {name} = {start}-{end}\n" for name, start, end in core.partitions)
    (directory / "core_partitions.txt").write_text("".join(lines), encoding="utf-8")
