"""`domsieve rocn`."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import FILE, add_columns_option, add_inputs, add_run_options, add_seed_option, make_choice
from domsieve.cli.run import Figures, Invocation, start_run
from domsieve.errors import InputError
from domsieve.formats.inputs import Input

_RANKING_COLUMNS = ("evalue", "score")
_TABLES = ("scores", "differences", "queries", "false_positives")
_FIGURES = ("roc", "coverage", "scores", "calibration")
_OUTPUT_PATTERNS = (*(f"{name}.tsv" for name in _TABLES), *(f"{name}.png" for name in _FIGURES))


@dataclass(frozen=True)
class RocnOptions:
    inputs: list[Input]
    truth: Path
    truth_format: defaults.TruthFormat
    queries: Path | None
    query_set: defaults.QuerySet
    database: Path | None
    columns: str | None
    round: int | None
    levels: tuple[defaults.Level, ...]
    n: tuple[int, ...]
    rank_by: defaults.RankBy
    weighting: defaults.Weighting
    exceptions: bool
    bootstrap: int
    seed: int


@click.command("rocn", cls=Command, short_help="Say which search method is better, and whether the difference is real.")
@add_run_options
@add_inputs("HITS", "method")
@click.option("--truth", type=FILE, required=True, help="The gold standard: classes, labels or true pairs.")
@click.option(
    "--truth-format",
    type=make_choice(defaults.TruthFormat),
    default=defaults.TRUTH_FORMAT,
    help="What its second column holds.",
)
@click.option(
    "--level",
    "levels",
    type=make_choice(defaults.Level),
    multiple=True,
    default=defaults.LEVELS,
    help="Which pairs are true. Repeatable.",
)
@click.option(
    "-n",
    "--n",
    type=click.IntRange(1, defaults.MAX_ROCN_CUTOFF),
    multiple=True,
    default=defaults.ROCN_CUTOFFS,
    help="False positives to allow. Repeatable.",
)
@click.option("--queries", type=FILE, help="The queries that were searched with, as FASTA or a list.")
@click.option(
    "--query-set",
    type=make_choice(defaults.QuerySet),
    default=defaults.QUERY_SET,
    help="Without --queries: all of the gold standard, those seen in the hits, or as the hits suggest.",
)
@click.option("--database", type=FILE, help="The proteins that were searched, as FASTA or a list.")
@add_columns_option
@click.option("--round", type=click.IntRange(min=1), help="The round of PSI-BLAST to score.  [default: the last]")
@click.option(
    "--rank-by",
    type=make_choice(defaults.RankBy),
    default=defaults.RANK_BY,
    help="'auto' is the E-value where there is one.",
)
@click.option(
    "--weighting",
    type=make_choice(defaults.Weighting),
    default=defaults.WEIGHTING,
    help="What counts alike in the pooled scores.",
)
@click.option("--exceptions", is_flag=True, help="Do not call pairs of Rossmann folds or of beta-propellers false.")
@click.option(
    "--bootstrap",
    type=click.IntRange(min=defaults.MIN_ROCN_BOOTSTRAP),
    default=defaults.ROCN_BOOTSTRAP,
    help="Bootstrap replicates for the intervals and p-values.",
)
@add_seed_option("the bootstrap")
def run_rocn(options: RocnOptions, invocation: Invocation) -> None:
    """Score searches against a gold standard by ROCn, and test whether they differ.

    HITS is one file for each method. The verdict is at the top of summary.tsv.
    """
    if not options.inputs:
        raise InputError("There is no input. Provide a file of hits for each method.")
    with start_run(invocation, _OUTPUT_PATTERNS) as run:
        methods = (
            (file.name, _read_method_hits(file, options.columns, options.round, is_only_file=len(options.inputs) == 1))
            for file in options.inputs
        )
        comparison = domsieve.compare_methods(
            methods,
            domsieve.read_classification(options.truth, format=options.truth_format),
            queries=domsieve.read_identifiers(options.queries) if options.queries else options.query_set,
            database=domsieve.read_identifiers(options.database) if options.database else None,
            levels=options.levels,
            n=options.n,
            rank_by=options.rank_by,
            weighting=options.weighting,
            exceptions=options.exceptions,
            bootstrap=options.bootstrap,
            seed=options.seed,
        )
        run.notes = comparison.notes
        run.write_tables({name: getattr(comparison, name) for name in _TABLES})
        run.save_figures(_draw_figures(comparison))


def _read_method_hits(file: Input, columns: str | None, round: int | None, is_only_file: bool) -> "domsieve.Hits":
    """Read one file. With several files, `columns` applies only to those without a detected E-value or score."""
    if not (columns and is_only_file):
        try:
            if (hits := domsieve.read_hits(file, fields=_RANKING_COLUMNS, round=round)).measures:
                return hits
        except InputError:
            if not columns:
                raise
    return domsieve.read_hits(file, fields=(*_RANKING_COLUMNS, "identity"), columns=columns, round=round)


def _draw_figures(comparison: "domsieve.Comparison") -> Figures:
    plots = (domsieve.plot_roc, domsieve.plot_coverage, domsieve.plot_rocn, domsieve.plot_calibration)
    for name, plot in zip(_FIGURES, plots, strict=True):
        yield name, plot(comparison)
