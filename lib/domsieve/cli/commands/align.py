"""`domsieve align`."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import FILE, add_format_option, add_inputs, add_run_options
from domsieve.cli.run import Invocation, start_run
from domsieve.defaults import CLUSTER_FORMAT, ClusterFormat
from domsieve.formats.inputs import Input


@dataclass(frozen=True)
class AlignOptions:
    inputs: list[Input]
    clusters: Path
    format: ClusterFormat
    min_size: int


@click.command("align", cls=Command, short_help="Align every family of a clustering.")
@add_run_options
@add_inputs("FASTA", "genome")
@click.option("--clusters", required=True, type=FILE, help="From domsieve, MCL, MMseqs2, CD-HIT or OrthoFinder.")
@add_format_option(ClusterFormat, CLUSTER_FORMAT, "Cluster file")
@click.option(
    "--min-size",
    type=click.IntRange(min=2),
    default=defaults.MIN_FAMILY_SIZE,
    help="List families with fewer sequences in skipped.tsv instead.",
)
def run_align(options: AlignOptions, invocation: Invocation) -> None:
    """Align the proteins of each cluster with FAMSA.

    FASTA is the proteins that were clustered: one file, or one for each genome. Writes alignments.sto, which
    `domsieve arcs` reads, and skipped.tsv.
    """
    with start_run(invocation, ("alignments.sto", "skipped.tsv")) as run:
        clustering = domsieve.read_clustering(options.clusters, format=options.format)
        alignments = domsieve.align_families(
            domsieve.read_proteins(options.inputs), clustering, min_size=options.min_size
        )
        run.notes = dict(alignments.notes)
        domsieve.write_stockholm(alignments, run.directory / "alignments.sto")
        domsieve.write_table(alignments.skipped, run.directory / "skipped.tsv")
