"""`domsieve fold`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import (
    FILE,
    POSITIVE_EVALUE,
    add_inputs,
    add_run_options,
    add_seed_option,
    add_show_options,
    make_choice,
)
from domsieve.cli.run import Figures, Invocation, make_file_stems, start_run
from domsieve.errors import InputError, format_list
from domsieve.formats.inputs import Input

_TABLES = ("hits", "queries", "assignments", "alignments")
_OUTPUT_PATTERNS = (*(f"{table}.tsv" for table in _TABLES), "alignments.txt", "hits_[0-9][0-9]*_*.png")


@dataclass(frozen=True)
class FoldOptions:
    inputs: list[Input]
    library: Path
    alignments: tuple[Path, ...]
    format: defaults.QueryFormat
    show: tuple[str, ...]
    show_first: int
    method: defaults.FoldMethod
    hmap_form: defaults.HmapForm
    max_evalue: float
    max_alignments: int
    seed: int


@click.command(
    "fold",
    cls=Command,
    short_help="Find the structures that proteins fold like, beyond the reach of sequence searches.",
)
@add_run_options
@add_inputs("QUERY", "name")
@click.option("--library", type=FILE, required=True, help="The templates, from `fold-library`.")
@click.option(
    "--method",
    type=make_choice(defaults.FoldMethod),
    default=defaults.FOLD_METHOD,
    help="'combined' finds most; the others are reimplementations of published methods.",
)
@click.option(
    "--hmap-form",
    type=make_choice(defaults.HmapForm),
    default=defaults.HMAP_FORM,
    help="HMAP(1,2) or HMAP(1,2,3), which adds profiles merged over each superfamily.",
)
@click.option(
    "--alignments",
    type=FILE,
    multiple=True,
    help="Homologues of the query sequences, as from `search --write-alignments`. Repeatable.",
)
@click.option(
    "--format",
    type=make_choice(defaults.QueryFormat),
    default=defaults.QUERY_FORMAT,
    help="Whether a file is many queries or an alignment of one; 'auto' detects it.",
)
@click.option(
    "--max-evalue", type=POSITIVE_EVALUE, default=defaults.FOLD_MAX_EVALUE, help="Maximum E-value of a reported hit."
)
@click.option(
    "--max-alignments",
    type=click.IntRange(min=0),
    default=defaults.MAX_ALIGNMENTS,
    help="Write the alignments of this many hits of each query, and of its further domains.",
)
@add_show_options("A query", defaults.SHOWN_QUERIES, "the first by name")
@add_seed_option("the decoys")
def run_fold(options: FoldOptions, invocation: Invocation) -> None:
    """Search a library of structures with protein sequences or alignments.

    QUERY is protein FASTA, in which each sequence is a query, or an alignment, whose first sequence is. Writes
    hits.tsv, ready for `rocn`; assignments.tsv, ready for `flag`; the alignments, and figures of the top hits.
    """
    if "hmap_form" in invocation.explicit_options and options.method != "hmap":
        raise InputError(f"--hmap-form is for hmap, not for {options.method}.")
    with start_run(invocation, _OUTPUT_PATTERNS) as run:
        queries = domsieve.read_queries(options.inputs, alignments=options.alignments, format=options.format)
        shown = (
            _find_query_indices(queries, options.show) if options.show else range(min(options.show_first, len(queries)))
        )
        result = domsieve.recognise_folds(
            queries,
            domsieve.read_fold_library(options.library),
            method=options.method,
            hmap_form=options.hmap_form,
            max_evalue=options.max_evalue,
            max_alignments=options.max_alignments,
            seed=options.seed,
        )
        run.notes = result.notes
        run.write_tables({name: getattr(result, name) for name in _TABLES})
        domsieve.write_pairwise(result.alignments, run.directory / "alignments.txt")
        if shown and run.draws_figures:
            run.save_figures(_draw_figures(result, shown))
            if len(shown) < len(queries):
                run.notes["queries shown in figures"] = f"{len(shown):,} of {len(queries):,}"


def _find_query_indices(queries: "domsieve.Queries", show: Sequence[str]) -> list[int]:
    from domsieve.matching.identifiers import match_identifier

    names = [query.name for query in queries]
    matches = {name: match_identifier(name, names) for name in show}
    if unknown := [name for name, indices in matches.items() if not indices]:
        raise InputError(f"There is no query {format_list(unknown)} to show. The queries are {format_list(names, 5)}.")
    return sorted({index for indices in matches.values() for index in indices})


def _draw_figures(result: "domsieve.FoldHits", indices: Sequence[int]) -> Figures:
    shown = result.queries.iloc[list(indices)]
    is_duplicate = shown["query"].duplicated(keep=False)
    labels = shown["query"].mask(is_duplicate, shown["query"] + " " + shown["query_genome"])
    for index, stem in zip(indices, map(make_file_stems(labels).get, labels), strict=True):
        yield f"hits_{stem}", domsieve.plot_fold_hits(result, index)
