"""`domsieve assign`."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import EVALUE, add_inputs, add_profiles_option, add_run_options
from domsieve.cli.run import Invocation, start_run
from domsieve.formats.inputs import Input

HIT_TABLES = ("assignments", "decoys")


@dataclass(frozen=True)
class AssignOptions:
    inputs: list[Input]
    profiles: tuple[Path, ...]
    decoys: bool
    max_evalue: float
    search_space: int


@click.command("assign", cls=Command, short_help="Search proteomes against a library of profiles, keeping weak hits.")
@add_run_options
@add_inputs("PROTEOME", "genome")
@add_profiles_option
@click.option("--decoys", is_flag=True, help="Also search the reversed proteins, for the q-values of `flag`.")
@click.option("--max-evalue", type=EVALUE, default=defaults.ASSIGN_MAX_EVALUE, help="Maximum E-value of a domain.")
@click.option(
    "--search-space",
    type=click.IntRange(min=1),
    default=defaults.SEARCH_SPACE,
    help="Compute E-values for this many proteins, in every genome (HMMER's -Z).",
)
def run_assign(options: AssignOptions, invocation: Invocation) -> None:
    """Find the domains of proteomes with HMMER, weak and overlapping hits included.

    PROTEOME is protein FASTA, a file for each genome. Writes assignments.tsv and, with --decoys, decoys.tsv, which
    `domsieve flag` reads.
    """
    from domsieve.search.collection import SearchSummary
    from domsieve.search.hmmsearch import describe_search

    with start_run(invocation, [f"{name}.tsv" for name in HIT_TABLES]) as run:
        profiles, summary = domsieve.ProfileLibrary.read(options.profiles), SearchSummary()
        batches = domsieve.iter_domain_hits(
            options.inputs,
            profiles,
            max_evalue=options.max_evalue,
            search_space=options.search_space,
            decoys=options.decoys,
        )
        for index, (proteins, hits) in enumerate(batches):
            summary.add(proteins, hits)
            write_hit_tables(hits, run.directory, is_first=index == 0)
        run.notes = summary.notes | describe_search(profiles, options.max_evalue, options.search_space)


def write_hit_tables(hits: "domsieve.DomainHits", directory: Path, *, is_first: bool) -> None:
    """Write the first batch's tables, or append a later batch to them."""
    for name in HIT_TABLES:
        if (table := getattr(hits, name)) is not None:
            domsieve.write_table(table, directory / f"{name}.tsv", append=not is_first)
