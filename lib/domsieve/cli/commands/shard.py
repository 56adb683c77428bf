"""`domsieve shard`."""

from dataclasses import dataclass

import click

from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import add_inputs, add_run_options
from domsieve.cli.run import Invocation, start_run
from domsieve.formats.inputs import Input


@dataclass(frozen=True)
class ShardOptions:
    inputs: list[Input]
    max_shards: int


@click.command("shard", cls=Command, short_help="Split the distinct sequences of proteomes into jobs for assign.")
@add_run_options
@add_inputs("PROTEOME", "genome")
@click.option("--max-shards", type=click.IntRange(min=1), default=defaults.MAX_SHARDS, help="Maximum number of shards.")
def run_shard(options: ShardOptions, invocation: Invocation) -> None:
    """Split the distinct sequences of proteomes into shards of equal size, to search them on a cluster.

    PROTEOME is protein FASTA, a file for each genome. Writes shard_001.faa and so on. Run `domsieve assign` on each,
    and then `domsieve merge`.
    """
    from domsieve.search.shards import write_shards

    with start_run(invocation, ["shard_*.faa"]) as run:
        run.notes = write_shards(options.inputs, run.directory, options.max_shards)
