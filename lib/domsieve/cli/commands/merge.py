"""`domsieve merge`."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve.cli.command import Command
from domsieve.cli.commands.assign import HIT_TABLES, write_hit_tables
from domsieve.cli.options import add_inputs, add_run_options
from domsieve.cli.run import Invocation, start_run
from domsieve.formats.inputs import Input, name_genomes


@dataclass(frozen=True)
class MergeOptions:
    inputs: list[Input]
    shard: tuple[Path, ...]
    per_genome: bool


@click.command("merge", cls=Command, short_help="Merge the hits of shards into those of the proteomes.")
@add_run_options
@add_inputs("PROTEOME", "genome")
@click.option(
    "--shard",
    required=True,
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Output directory of `domsieve assign` for a shard. Repeat it for each shard.",
)
@click.option("--per-genome", is_flag=True, help="Write assignments_N.tsv and decoys_N.tsv for the Nth proteome.")
def run_merge(options: MergeOptions, invocation: Invocation) -> None:
    """Merge the hits of shards into the tables that `domsieve assign` writes for the proteomes.

    PROTEOME is protein FASTA, the same files that `domsieve shard` split.
    """
    from domsieve.search.collection import SearchSummary
    from domsieve.search.shards import ShardResult, iter_merged_hits

    patterns = [f"{name}{suffix}.tsv" for name in HIT_TABLES for suffix in ("", "_[0-9]*")]
    with start_run(invocation, patterns) as run:
        results, summary = [ShardResult.read(directory) for directory in options.shard], SearchSummary()
        for index, (proteins, hits) in enumerate(iter_merged_hits(options.inputs, results)):
            summary.add(proteins, hits)
            if options.per_genome:
                _write_genome_tables(hits, options.inputs, run.directory, is_first=index == 0)
            else:
                write_hit_tables(hits, run.directory, is_first=index == 0)
        run.notes = summary.notes | results[0].setting_notes


def _write_genome_tables(hits: "domsieve.DomainHits", files: list[Input], directory: Path, *, is_first: bool) -> None:
    """Write a batch's genomes. The first batch also writes a header for every genome, since some may have no hit."""
    numbers = {file.name: number for number, file in enumerate(name_genomes(files), start=1)}
    for name in HIT_TABLES:
        if (table := getattr(hits, name)) is None:
            continue
        tables = dict.fromkeys(numbers, table.iloc[:0]) if is_first else {}
        for genome, rows in (tables | dict(iter(table.groupby("genome")))).items():
            domsieve.write_table(rows, directory / f"{name}_{numbers[genome]}.tsv")
