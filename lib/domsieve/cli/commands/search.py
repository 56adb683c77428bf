"""`domsieve search`."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import FILE, POSITIVE_EVALUE, add_files_option, add_inputs, add_run_options, make_choice
from domsieve.cli.run import Invocation, start_run
from domsieve.defaults import INCLUSION_EVALUE
from domsieve.errors import InputError
from domsieve.formats.inputs import Input

_PROFILE_OPTIONS = ("profile_database", "rounds", "inclusion_evalue", "write_alignments")
_ENGINES_BY_OPTION = {
    "sensitivity": ("diamond",),
    "no_composition_stats": ("psiblast",),
    **dict.fromkeys(_PROFILE_OPTIONS, get_args(defaults.ProfileEngine)),
}


@dataclass(frozen=True)
class SearchOptions:
    inputs: list[Input]
    database: list[Input]
    engine: defaults.Engine | defaults.ProfileEngine
    max_evalue: float
    sensitivity: defaults.Sensitivity
    profile_database: Path | None
    rounds: int
    inclusion_evalue: float
    no_composition_stats: bool
    write_alignments: bool


@click.command("search", cls=Command, short_help="Search proteins against proteins, for clustering or for ROCn.")
@add_run_options
@add_inputs("QUERIES", "genome")
@add_files_option("database", "FASTA to search.", "genome", default="the queries")
@click.option(
    "--engine",
    type=click.Choice(get_args(defaults.Engine) + get_args(defaults.ProfileEngine)),
    default=defaults.ENGINE,
    help="'auto' is phmmer for up to about 8,000 proteins, and diamond for more. phmmer and jackhmmer are built in.",
)
@click.option(
    "--max-evalue", type=POSITIVE_EVALUE, default=defaults.HIT_MAX_EVALUE, help="Maximum E-value of a reported hit."
)
@click.option(
    "--sensitivity", type=make_choice(defaults.Sensitivity), default=defaults.SENSITIVITY, help="DIAMOND's mode."
)
@click.option(
    "--profile-database",
    type=FILE,
    help="FASTA from which jackhmmer and psiblast build their profiles.  [default: the database]",
)
@click.option("--rounds", type=click.IntRange(min=1), default=defaults.ROUNDS, help="Maximum number of iterations.")
@click.option(
    "--inclusion-evalue",
    type=POSITIVE_EVALUE,
    default=INCLUSION_EVALUE,
    help="Maximum E-value for inclusion in the profile.",
)
@click.option("--no-composition-stats", is_flag=True, help="Switch off PSI-BLAST's composition-based statistics.")
@click.option("--write-alignments", is_flag=True, help="Also write each profile's alignment, to alignments.sto.")
def run_search(options: SearchOptions, invocation: Invocation) -> None:
    """Search proteins against proteins, with no cap on the number of hits.

    QUERIES is protein FASTA, a file for each genome. Writes hits.tsv, ready for `cluster` and `rocn`, and
    summary.tsv.
    """
    _validate_engine_options(options.engine, invocation.explicit_options)
    with start_run(invocation, ["hits.tsv", "alignments.sto"]) as run:
        proteins = domsieve.read_proteins(options.inputs)
        targets = domsieve.read_proteins(options.database) if options.database else None
        if options.engine != "jackhmmer" and options.engine != "psiblast":
            hits = domsieve.search_proteins(
                proteins, targets, engine=options.engine, max_evalue=options.max_evalue, sensitivity=options.sensitivity
            )
        else:
            result = domsieve.search_with_profiles(
                proteins,
                targets,
                profile_database=domsieve.read_proteins(options.profile_database) if options.profile_database else None,
                engine=options.engine,
                rounds=options.rounds,
                inclusion_evalue=options.inclusion_evalue,
                composition_stats=not options.no_composition_stats,
                max_evalue=options.max_evalue,
            )
            hits = result.hits
            if options.write_alignments:
                domsieve.write_stockholm(result.alignments, run.directory / "alignments.sto")
        domsieve.write_table(hits.to_arrow(), run.directory / "hits.tsv")
        run.notes = hits.notes


def _validate_engine_options(engine: str, explicit_options: Collection[str]) -> None:
    """Reject options that `engine` would ignore."""
    for option, engines in _ENGINES_BY_OPTION.items():
        if option in explicit_options and engine not in engines:
            raise InputError(f"--{option.replace('_', '-')} needs --engine {' or '.join(engines)}.")
