"""Fold recognition: searching a library of structures with many queries."""

from functools import partial
from typing import get_args

import pandas as pd
import scipy.linalg  # noqa: F401  (loads the BLAS that the aligner calls, so that its threads can be limited)
from threadpoolctl import threadpool_limits

from domsieve import defaults
from domsieve.core.fold_library import FoldLibrary
from domsieve.core.notes import Notes
from domsieve.core.queries import Queries
from domsieve.defaults import SEED
from domsieve.errors import InputError, format_counted_list, format_list, validate_choice, validate_minimum
from domsieve.folds.calibration import load_default_parameters
from domsieve.folds.hits import ALIGNMENT_ROWS, HIT_COLUMNS, QUERY_COLUMNS, FoldHits, find_hits
from domsieve.folds.methods import METHODS
from domsieve.folds.scorer import LibraryScorer
from domsieve.util.parallel import map_in_threads, track_progress

_ASSIGNMENT_COLUMNS = {
    **{"query_genome": "genome", "query": "protein", "family": "family", "evalue": "evalue", "score": "score"},
    **{"qstart": "start", "qend": "end", "target": "template", "superfamily_name": "name"},
}
_ALIGNMENT_COLUMNS = HIT_COLUMNS | dict.fromkeys([*ALIGNMENT_ROWS, "target_residues"], "str")
_ROW_COLUMNS = _ALIGNMENT_COLUMNS | {"family": "str", "is_assigned": "bool", "is_copy": "bool"}


def recognise_folds(
    queries: Queries,
    library: FoldLibrary,
    *,
    method: defaults.FoldMethod = defaults.FOLD_METHOD,
    hmap_form: defaults.HmapForm = defaults.HMAP_FORM,
    max_evalue: float = defaults.FOLD_MAX_EVALUE,
    max_alignments: int = defaults.MAX_ALIGNMENTS,
    seed: int = SEED,
) -> FoldHits:
    """Align each query with every template, and report the significant hits.

    An E-value is the expected number of templates of other folds that score as well for one query. Time is proportional
    to query residues times library residues. Low-complexity regions and runs of X are masked.

    Args:
        queries: From `read_queries` or `Queries.from_sequences`. Alignments are far more sensitive than single
            sequences.
        library: From `build_fold_library` or `read_fold_library`.
        method: ``combined``, or a reimplementation of 3D-PSSM, FUGUE, HMAP or AGAPE.
        hmap_form: With ``123``, HMAP uses profiles merged over each superfamily.
        max_evalue: The maximum E-value of a reported hit.
        max_alignments: The number of top hits per query whose alignments are kept, besides those of further domains.
        seed: The random seed for the decoys.

    Returns:
        Tables of hits, alignments, assignments and queries, with 1-based inclusive coordinates.

    Raises:
        InputError: If a parameter is out of range, or a query is empty or too long.
    """
    validate_choice("method", method, get_args(defaults.FoldMethod))
    validate_choice("hmap_form", hmap_form, get_args(defaults.HmapForm))
    validate_minimum("max_evalue", max_evalue, 0)
    validate_minimum("max_alignments", max_alignments, 0)
    _validate_queries(queries)
    name, parameters = f"hmap({','.join(hmap_form)})" if method == "hmap" else method, load_default_parameters()
    with threadpool_limits(1):  # parallelism is over queries, not within BLAS
        scorer = LibraryScorer(library, METHODS[name], parameters, seed)
        calibration = parameters.calibrations[f"{name} by {scorer.null_model.source}"]
        search = partial(find_hits, scorer, calibration, max_evalue, max_alignments)
        results = list(track_progress(map_in_threads(search, queries.members), "Searching", len(queries)))

    rows = pd.DataFrame([hit for result in results for hit in result.hits], columns=list(_ROW_COLUMNS)).astype(
        _ROW_COLUMNS
    )
    hits = rows.loc[~rows["is_copy"], list(HIT_COLUMNS)].reset_index(drop=True)
    alignments = rows.loc[rows["query_row"].notna(), list(_ALIGNMENT_COLUMNS)].reset_index(drop=True)
    by_query = pd.DataFrame([result.query for result in results], columns=list(QUERY_COLUMNS)).astype(QUERY_COLUMNS)
    settings: Notes = {"method": name, "largest E-value": max_evalue, "seed": seed}
    notes = _summarise_search(by_query, len(hits), scorer)
    if short_queries := [result.query["query"] for result in results if result.is_too_short]:
        reason = f"fewer than {defaults.MIN_QUERY_RESIDUES} known, unmasked residues"
        notes[f"queries not searched: {reason}"] = format_counted_list(short_queries)
    return FoldHits(hits, alignments, _select_assignments(rows), by_query, name, notes | settings | queries.notes)


def _select_assignments(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep confident domains and their copies, and a weaker hit only if it is its superfamily's best in its genome.

    A proteome has several chance hits per superfamily, which `flag_isolated` would otherwise count as gene copies.
    """
    assigned = rows[rows["is_assigned"]]
    is_best = assigned.groupby(["query_genome", "family"])["evalue"].rank(method="first") == 1
    best_in_protein = assigned.groupby(["query_genome", "query", "family"])["evalue"].transform("min")
    has_confident_hit = best_in_protein <= defaults.SIGNIFICANT_EVALUE
    selected = assigned.loc[is_best | has_confident_hit, list(_ASSIGNMENT_COLUMNS)]
    return selected.rename(columns=_ASSIGNMENT_COLUMNS).reset_index(drop=True)


def _validate_queries(queries: Queries) -> None:
    if not len(queries):
        raise InputError("There are no queries. Provide protein sequences or alignments.")
    if invalid := [query.name for query in queries if not 0 < len(query.sequence) <= defaults.MAX_QUERY_LENGTH]:
        raise InputError(
            f"A query must have 1 to {defaults.MAX_QUERY_LENGTH:,} residues. Remove or split {format_list(invalid)}."
        )


def _summarise_search(by_query: pd.DataFrame, hit_count: int, scorer: LibraryScorer) -> Notes:
    has_confident_hit = by_query["evalue"] <= defaults.SIGNIFICANT_EVALUE
    notes: Notes = {
        "queries": len(by_query),
        f"queries with a confident hit (E-value at most {defaults.SIGNIFICANT_EVALUE:g})": int(has_confident_hit.sum()),
        "hits": hit_count,
        "templates": len(scorer.library),
        "chance scores taken from": f"{len(scorer.null_model.null_indices):,} {scorer.null_model.source}",
    }
    if drifted := by_query.loc[by_query["drifted"] > 0, "query"].tolist():
        notes["queries whose alignment had drifted; unrelated sequences removed"] = format_counted_list(drifted)
    if masked := by_query.loc[by_query["masked"] > 0, "query"].tolist():
        notes["queries with masked runs of low complexity or of X"] = format_counted_list(masked)
    if single_sequences := by_query.loc[~has_confident_hit & (by_query["sequences"] == 1), "query"].tolist():
        notes["queries with neither a confident hit nor homologues (an alignment finds more)"] = format_counted_list(
            single_sequences
        )
    return notes
