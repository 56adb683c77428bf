"""Match each method's hits to the gold standard, rank them, and infer the queries and database that all share."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from domsieve import defaults
from domsieve.core.classification import Classification
from domsieve.core.hits import Hits
from domsieve.core.notes import Notes
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.matching.identifiers import FILE_EXTENSIONS, find_identifiers
from domsieve.matching.match_rate import validate_match_rate
from domsieve.retrieval.gold_standard import GoldStandard
from domsieve.retrieval.ranking import Ranking, rank_hits
from domsieve.util.typing import BoolArray, Int32Array

# Suffixes that programs append to an identifier: a file extension and chain, or a class or range after a slash.
_SUFFIXES = re.compile(f"{FILE_EXTENSIONS.pattern}|/.*")
# If a larger fraction of the targets never occurs as a query, only some proteins were queries. Self hits reveal
# nearly every query; without them, a query may be absent because it has no hits.
_MAX_UNSEEN_WITH_SELF_HITS, _MAX_UNSEEN_WITHOUT_SELF_HITS = 0.02, 0.5
_MIN_SUBSET_SIZE, _MAX_SUBSET_FRACTION = 50, 0.9

_MAX_MISSING_QUERY_FRACTION = 0.02
_MIN_PAIRS_TO_DETECT_DIRECTION = 50
_MISSING_QUERIES_CAVEAT = (
    "queries without a hit are not counted, so the scores may be too high (provide the list of queries to count them)"
)


class Roles(NamedTuple):
    """Masks of the gold-standard proteins that occur in a search as a query, as a target, and in a self hit."""

    query: BoolArray
    target: BoolArray
    self_hit: BoolArray

    @property
    def has_self_hits(self) -> bool:
        return bool(2 * self.self_hit.sum() > self.query.sum())

    @classmethod
    def from_hits(cls, hits: Hits, truth_indices: Int32Array, protein_count: int) -> Self:
        def make_mask(codes: Int32Array) -> BoolArray:
            is_in_hits, is_in_truth = np.zeros(len(truth_indices), bool), np.zeros(protein_count + 1, bool)
            is_in_hits[codes] = True
            is_in_truth[truth_indices[is_in_hits]] = True
            return is_in_truth[:protein_count]

        return cls(make_mask(hits.query), make_mask(hits.target), make_mask(hits.query[hits.query == hits.target]))


class PreparedSearches(NamedTuple):
    rankings: dict[str, Ranking]
    """Sorted by method name."""
    standard: GoldStandard
    caveats: list[str]
    """Clauses for the verdict."""
    notes: Notes


def prepare_searches(
    methods: Iterable[tuple[str, Hits]],
    truth: Classification,
    queries: Collection[str] | defaults.QuerySet,
    database: Collection[str] | None,
    rank_by: defaults.RankBy,
    exceptions: bool,
    max_n: int,
) -> PreparedSearches:
    """Rank each method's hits, holding only one method's in memory at a time. Arguments are as in `compare_methods`."""
    all_proteins = np.ones(len(truth), bool)
    # Inferred queries include those of every method, so no rows need to be filtered at this stage.
    is_query, description = (all_proteins, "") if isinstance(queries, str) else _match_list(queries, truth, "queries")
    is_searched = all_proteins if database is None else _match_list(database, truth, "database proteins")[0]
    standard = GoldStandard(truth, is_query, is_searched, exceptions)
    # A bootstrap replicate that omits the groups with the most errors needs false pairs beyond the first n.
    max_false_pairs = max(defaults.MAX_ERRORS_PER_QUERY * len(truth), 20 * max_n) + 1
    rankings, roles, method_notes = {}, {}, {}
    for name, hits in methods:
        if name in rankings:
            raise InputError(f"Two methods are named {name!r}. Rename one of their files or datasets.")
        rankings[name], roles[name], method_notes[name] = _rank_method(hits, standard, rank_by, max_false_pairs)
        del hits  # release before the next method's hits are read
    if not rankings:
        raise InputError("There is no input. Provide the hits of at least one method.")

    seen = Roles(*np.any(list(roles.values()), axis=0))
    _validate_truth_pairs(truth, seen)
    caveats = []
    if database is None and queries not in ("all", "seen"):
        is_searched = _infer_database(seen, seen.query if isinstance(queries, str) else is_query)
    if isinstance(queries, str):
        is_query, description = _infer_queries(seen, queries, is_searched)
        # Self hits reveal every query, whether or not it found another protein.
        if not seen.has_self_hits and (is_searched & ~is_query).any():
            caveats.append(_MISSING_QUERIES_CAVEAT)
    notes: Notes = {
        "queries": f"{is_query.sum():,}: {description}",
        "gold standard": f"{len(truth):,} proteins, read as {truth.scheme}",
        **truth.notes,
    }
    rankings = dict(sorted(rankings.items()))
    for name, ranking in rankings.items():
        method_notes[name]["queries without a hit"] = int((is_query & ~roles[name].query).sum())
        method_notes[name]["false positives"] = int(ranking.false_counts.sum())
        notes |= {f"{name}: {item}": value for item, value in method_notes[name].items()}
    standard = GoldStandard(truth, is_query, is_searched, exceptions)
    caveats += _iter_caveats(rankings, roles, seen, standard)
    return PreparedSearches(rankings, standard, caveats, notes)


def _find_truth_indices(names: Sequence[str], truth: Classification, label: str) -> Int32Array:
    """Return each name's index in the gold standard, or -1. Unmatched names are retried without `_SUFFIXES`."""
    known = pa.array(truth.names, pa.string())
    truth_indices = find_identifiers(pa.array(names, pa.string()), known)
    if unmatched_rows := np.flatnonzero(truth_indices < 0).tolist():
        truth_indices[unmatched_rows] = find_identifiers(
            pa.array([_SUFFIXES.sub("", names[row]) for row in unmatched_rows], pa.string()), known
        )
    unmatched = [names[index] for index in np.flatnonzero(truth_indices < 0).tolist()]
    validate_match_rate(
        unmatched, len(names), truth.names, description=f"identifiers of {label}", known_label="the gold standard"
    )
    return truth_indices


def _merge_name_variants(hits: Hits, truth_indices: Int32Array) -> Hits:
    """Use one code per protein, since its identifier may differ between the query and target columns."""
    _, first_codes, protein_of_code = np.unique(truth_indices, return_index=True, return_inverse=True)
    codes = np.where(truth_indices < 0, np.arange(len(truth_indices)), first_codes[protein_of_code]).astype(np.int32)
    if (codes == np.arange(len(codes))).all():
        return hits
    return replace(hits, query=codes[hits.query], target=codes[hits.target])


def _match_list(identifiers: Collection[str], truth: Classification, label: str) -> tuple[BoolArray, str]:
    """Return the mask of the gold-standard proteins among `identifiers`, and its description."""
    names = sorted(set(identifiers))
    truth_indices = _find_truth_indices(names, truth, f"the list of {label}")
    unknown = [name for name, index in zip(names, truth_indices, strict=True) if index < 0]
    remark = f" ({len(unknown):,} more are not in the gold standard: {format_list(unknown, 5)})" if unknown else ""
    return np.isin(np.arange(len(truth)), truth_indices), f"those that you named{remark}"


def _infer_queries(seen: Roles, choice: str, is_searched: BoolArray) -> tuple[BoolArray, str]:
    """Return the mask of the queries on which all methods are scored, and its description."""
    limit = _MAX_UNSEEN_WITH_SELF_HITS if seen.has_self_hits else _MAX_UNSEEN_WITHOUT_SELF_HITS
    is_subset = (seen.target & ~seen.query).sum() > limit * seen.target.sum()
    if choice == "seen" or (choice == "auto" and is_subset):
        return seen.query, "those that are a query in any method's hits"
    if choice == "auto" and not is_searched.all():
        return is_searched | seen.query, "every protein that was searched"
    return np.ones(len(seen.query), bool), "every protein of the gold standard"


def _infer_database(seen: Roles, is_query: BoolArray) -> BoolArray:
    """Return the mask of searched proteins: all, unless the self hits of an all-against-all search show a subset."""
    is_all_against_all = (
        seen.has_self_hits and (seen.target & ~is_query).sum() <= _MAX_UNSEEN_WITH_SELF_HITS * seen.target.sum()
    )
    is_smaller = _MIN_SUBSET_SIZE <= is_query.sum() < _MAX_SUBSET_FRACTION * len(is_query)
    return is_query | seen.target if is_all_against_all and is_smaller else np.ones(len(is_query), bool)


def _rank_method(
    hits: Hits, standard: GoldStandard, rank_by: defaults.RankBy, max_false_pairs: int
) -> tuple[Ranking, Roles, Notes]:
    names = hits.names.to_pylist()
    truth_indices = _find_truth_indices(names, standard.truth, hits.label)
    hits = _merge_name_variants(hits, truth_indices)
    ranking = rank_hits(hits, truth_indices, standard, rank_by, max_false_pairs)
    method_notes: Notes = {**hits.notes, "rows": len(hits), "ranked by": ranking.measure}
    if unknown := [names[row] for row in np.flatnonzero(truth_indices < 0)]:
        method_notes["identifiers not in the gold standard"] = format_counted_list(unknown, 5)
        method_notes["pairs skipped for those"] = ranking.unknown_pairs
    return ranking, Roles.from_hits(hits, truth_indices, len(standard.truth)), method_notes


def _validate_truth_pairs(truth: Classification, seen: Roles) -> None:
    if (
        truth.pairs is not None
        and not (seen.query | seen.target)[np.array(np.divmod(truth.pairs, len(truth)))].all(axis=0).any()
    ):
        raise InputError(
            "The gold standard was read as related pairs, but no pair has both of its proteins in the hits. "
            "If one of its columns names families, set `format` to labels."
        )


def _iter_caveats(
    rankings: Mapping[str, Ranking], roles: Mapping[str, Roles], seen: Roles, standard: GoldStandard
) -> Iterator[str]:
    protein_count = len(standard.truth)
    if not standard.is_searched.all():
        searched_count = standard.is_searched.sum()
        yield f"only the {searched_count:,} of {protein_count:,} classified proteins that were searched are counted"
    for name, ranking in rankings.items():
        # Without self hits, a query without hits is indistinguishable from one that was never searched.
        missing_count = (standard.is_query & seen.query & ~roles[name].query).sum()
        if roles[name].has_self_hits and missing_count > _MAX_MISSING_QUERY_FRACTION * standard.is_query.sum():
            yield f"{name} lacks {missing_count:,} queries that another method has"
        query, target = (ranking.true[side][standard.is_query[ranking.true["target"]]] for side in ("query", "target"))
        unordered = np.sort(np.minimum(query, target) * np.int64(protein_count) + np.maximum(query, target))
        if len(unordered) >= _MIN_PAIRS_TO_DETECT_DIRECTION and np.diff(unordered).all():
            yield f"{name} has each pair in one direction only, which halves its score"
