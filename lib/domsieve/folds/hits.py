"""Searching with one query: masking, hit rows and alignment strings. Also the result type, and alignment accuracy."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from domsieve import defaults
from domsieve.core.fold_library import FoldLibrary
from domsieve.core.notes import Notes
from domsieve.core.queries import Query
from domsieve.core.residues import AMINO_ACIDS, SECONDARY_STATES, UNKNOWN_RESIDUE
from domsieve.folds.calibration import Calibration, compute_query_covariates
from domsieve.folds.methods import QueryData
from domsieve.folds.scorer import LibraryScorer, PassScores
from domsieve.sequence.drift import remove_drifted_rows
from domsieve.sequence.profiles import alignment_profile, compute_entropy, make_sequence_profile
from domsieve.structures.prediction import predict_structure
from domsieve.util.typing import BoolArray, Float64Array, IndexArray, UInt8Array

_MASK_WINDOW = 24
_MIN_ENTROPY_BITS = 1.9
"""No window of HOMSTRAD's structures has a lower entropy."""
_MIN_MASKED_COUNT = 4
"""Rarer residues in a low-entropy window stay unmasked, because they may belong to an adjacent domain."""

HIT_COLUMNS = {
    "query": "str",
    "target": "str",
    "score": "float64",
    "evalue": "float64",
    "significance": "float64",
    "identity": "float64",
    **dict.fromkeys(("aligned", "qstart", "qend", "tstart", "tend", "qlen", "tlen"), "int64"),
    "query_genome": "str",
    **dict.fromkeys(("target_class", "grade", "fold_name", "superfamily_name"), "str"),
}
QUERY_COLUMNS = {
    **{"query": "str", "query_genome": "str", "qlen": "int64", "sequences": "int64"},
    **{"target": "str", "target_class": "str", "evalue": "float64", "qstart": "Int64", "qend": "Int64"},
    **{"masked": "int64", "predicted_structure": "str", "grade": "str", "fold_name": "str", "superfamily_name": "str"},
    "drifted": "int64",
}
ALIGNMENT_ROWS = ("predicted_structure", "query_row", "target_row", "observed_structure")
_BEST_HIT_COLUMNS = ("target", "target_class", "evalue", "qstart", "qend", "grade", "fold_name", "superfamily_name")
_MAX_POSSIBLE_EVALUE, _MAX_POSSIBLE_ERROR_RATE = 1, 1e-3

type Row = dict[str, Any]
type Grade = Literal["confident", "possible", "insignificant"]


class AlignmentAccuracy(NamedTuple):
    full: float
    """The fraction of the reference pairs that were recovered."""
    core: float
    """The same within the template's helices and strands; NaN if the reference has no such pair."""
    precision: float
    """The fraction of the aligned pairs that are in the reference."""


@dataclass(frozen=True, eq=False)
class FoldHits:
    """The tables of `domsieve fold`, sorted by query and then by decreasing significance."""

    hits: pd.DataFrame
    """A row for each query and template."""
    alignments: pd.DataFrame
    """Each query's best hits and further domains, with the `ALIGNMENT_ROWS` and the template's residue numbers."""
    assignments: pd.DataFrame
    """The best significant hit of each superfamily in each region of a query, as input for `flag_isolated`."""
    queries: pd.DataFrame
    """A row for each query: its best hit, if any, and its predicted secondary structure."""
    method: str
    notes: Notes

    def __repr__(self) -> str:
        return f"<{len(self.hits):,} hits of {len(self.queries):,} queries by {self.method}>"


class QueryResult(NamedTuple):
    query: Row
    hits: list[Row]
    """Sorted by decreasing significance, including the further copies of repeated domains."""
    is_too_short: bool = False


class _Hit(NamedTuple):
    template: int
    score: float
    """In nats."""
    statistic: float
    evalue: float
    grade: Grade
    pairs: IndexArray
    is_copy: bool = False
    """Whether this is a further alignment of a template, with another copy of the domain."""


class _QuerySearch:
    """One query's scores against a library. Query indices count the unmasked residues."""

    def __init__(self, scorer: LibraryScorer, calibration: Calibration, query: QueryData, max_evalue: float) -> None:
        self.scorer, self.calibration, self.max_evalue = scorer, calibration, max_evalue
        self.length, self.covariates = len(query.profile), compute_query_covariates(query.profile)
        self.inputs = scorer.encode_query(query)
        self.scored = scorer.score_query(self.inputs)

    def find_hits(self) -> list[_Hit]:
        """Return each reported template's best alignment and the copies of confident domains, best first."""
        scores, statistics, evalues = self._evaluate(self.scored)
        order = np.argsort(-statistics, kind="stable")
        hits = []
        free_masks: dict[str, BoolArray] = defaultdict(lambda: np.ones(self.length, bool))
        for template in order[evalues[order] <= self.max_evalue].tolist():
            pairs = self.scorer.align_template(self.inputs, self.scored, template)
            hits.append(hit := self._make_hit(template, scores, statistics, evalues, pairs))
            is_free = free_masks[_get_superfamily(self.scorer.library, template)]
            if hit.grade == "confident" and is_free[pairs[:, 0]].mean() > 0.5:
                is_free[pairs[0, 0] : pairs[-1, 0] + 1] = False
                hits += self._find_copies(hit, is_free)
        return sorted(hits, key=lambda hit: (-hit.statistic, hit.is_copy))

    def _find_copies(self, hit: _Hit, is_free: BoolArray) -> Iterator[_Hit]:
        """Realign the template with each segment of `is_free`, recursively, and clear the aligned regions in it.

        A segment is judged by the null scores of the whole query, which is conservative.
        """
        stack = np.flatnonzero(np.diff(is_free, prepend=False, append=False)).reshape(-1, 2).tolist()
        while stack:
            start, stop = stack.pop()
            if stop - start < defaults.MIN_QUERY_RESIDUES:
                continue
            inputs = [pass_inputs.select_residues(slice(start, stop)) for pass_inputs in self.inputs]
            scored = self.scorer.rescore_template(inputs, self.scored, hit.template)
            scores, statistics, evalues = self._evaluate(scored)
            evalue = evalues[hit.template]
            if evalue > self.max_evalue or grade_evalue(evalue, len(evalues)) == "insignificant":
                continue
            pairs = self.scorer.align_template(inputs, scored, hit.template) + np.array([start, 0])
            first, last = pairs[[0, -1], 0].tolist()
            is_free[first : last + 1] = False
            stack += [[start, first], [last + 1, stop]]
            if not self._is_same_domain(hit, pairs):
                copy = self._make_hit(hit.template, scores, statistics, evalues, pairs)
                yield copy._replace(is_copy=True)

    def _is_same_domain(self, hit: _Hit, pairs: IndexArray) -> bool:
        """Test whether `pairs` continue the hit with another part of the template, as after an inserted domain."""
        earlier, later = sorted((hit.pairs, pairs), key=lambda alignment: alignment[0, 0])
        earlier_core, later_core = (self.scorer.find_core(self.inputs, hit.template, part) for part in (earlier, later))
        return earlier_core < later_core and not _overlaps(*earlier_core, *later_core)

    def _evaluate(self, scored: PassScores) -> tuple[Float64Array, Float64Array, Float64Array]:
        """Return each template's score, statistic and E-value."""
        scores, statistics = self.scorer.compute_significance(scored)
        return scores, statistics, len(scores) * self.calibration.estimate_error_rates(statistics, self.covariates)

    def _make_hit(
        self, template: int, scores: Float64Array, statistics: Float64Array, evalues: Float64Array, pairs: IndexArray
    ) -> _Hit:
        evalue = float(f"{evalues[template]:.4g}")
        grade = grade_evalue(evalue, len(evalues))
        return _Hit(template, scores[template], statistics[template], evalue, grade, pairs)


def alignment_accuracy(pairs: IndexArray, reference: IndexArray, is_core: BoolArray) -> AlignmentAccuracy:
    """Compare an alignment with a reference alignment.

    Args:
        pairs: 0-based (query index, template index) rows, shape (pairs, 2).
        reference: The reference alignment, in the same form.
        is_core: For each template residue, whether it is in a helix or strand.

    Returns:
        Recall over all pairs, recall in the core, and precision.

    >>> alignment_accuracy(np.array([[0, 0], [1, 2]]), np.array([[0, 0], [1, 1]]), np.array([True, False, False]))
    AlignmentAccuracy(full=0.5, core=1.0, precision=0.5)
    """
    is_recovered = np.isin(reference @ [len(is_core), 1], pairs @ [len(is_core), 1])
    in_core = is_recovered[is_core[reference[:, 1]]]
    core = float(in_core.mean()) if len(in_core) else float("nan")
    return AlignmentAccuracy(float(is_recovered.mean()), core, float(is_recovered.sum() / max(len(pairs), 1)))


def format_gapped_row(pairs: IndexArray, side: int, letters: str) -> str:
    """Format the query's (`side` 0) or template's (`side` 1) alignment row; `letters` has one character per residue.

    >>> pairs = np.array([[1, 0], [3, 1], [4, 4]])
    >>> format_gapped_row(pairs, 0, "abcde"), format_gapped_row(pairs, 1, "ABCDE")
    ('bcd--e', 'A-BCDE')
    """
    parts, start = [], pairs[0, side]
    for gap in np.flatnonzero((np.diff(pairs, axis=0) > 1).any(axis=1)).tolist():
        (before, other_before), (after, other_after) = pairs[gap : gap + 2, [side, 1 - side]].tolist()
        # The query's skipped residues come first, and then the template's.
        cut = before + 1 if side else after
        parts += [letters[start:cut], "-" * (other_after - other_before - 1)]
        start = cut
    return "".join(parts) + letters[start : pairs[-1, side] + 1]


def find_unmasked_positions(residues: UInt8Array) -> IndexArray:
    """Return the indices outside low-complexity regions, such as polyglutamine, linkers and runs of X.

    Such regions would score significantly against any template with a similar composition.

    >>> from domsieve.sequence.encoding import encode_residues
    >>> find_unmasked_positions(encode_residues("MKV" + "Q" * 30 + "LW")).tolist()
    [0, 1, 2, 33, 34]
    """
    is_informative = np.ones(len(residues), bool)
    if len(residues) >= _MASK_WINDOW:
        counts = sliding_window_view(residues[:, None] == np.arange(len(AMINO_ACIDS)), _MASK_WINDOW, axis=0).sum(axis=2)
        starts = np.flatnonzero(compute_entropy(counts / _MASK_WINDOW) < _MIN_ENTROPY_BITS)[:, None]
        positions = starts + np.arange(_MASK_WINDOW)
        is_informative[positions[counts[starts, residues[positions]] >= _MIN_MASKED_COUNT]] = False
    return np.flatnonzero(is_informative)


def find_hits(
    scorer: LibraryScorer, calibration: Calibration, max_evalue: float, max_alignments: int, query: Query
) -> QueryResult:
    """Search the library with one query, and align the templates with an E-value of at most `max_evalue`."""
    library, alignment = scorer.library, query.homologues() if query.homologues else None
    homologues = remove_drifted_rows(alignment) if alignment else None
    profile = alignment_profile(homologues) if homologues else make_sequence_profile(query.sequence)
    predicted = predict_structure(profile)
    structure = _format_states(predicted.secondary.argmax(axis=1))
    positions = find_unmasked_positions(profile.residues)
    query_columns: Row = {"query": query.name, "query_genome": query.genome, "qlen": len(profile)}
    query_row = query_columns | {
        "sequences": homologues.depth if homologues else 1,
        "drifted": alignment.depth - homologues.depth if alignment and homologues else 0,
        "masked": len(profile) - len(positions),
        "predicted_structure": structure,
    }
    if np.count_nonzero(profile.residues[positions] != UNKNOWN_RESIDUE) < defaults.MIN_QUERY_RESIDUES:
        return QueryResult(query_row, [], is_too_short=True)

    search = _QuerySearch(scorer, calibration, QueryData(profile[positions], predicted[positions]), max_evalue)
    rows: list[Row] = []
    by_family: dict[str, list[Row]] = defaultdict(list)
    for hit in search.find_hits():
        pairs = np.column_stack([positions[hit.pairs[:, 0]], hit.pairs[:, 1]])
        row = query_columns | _describe_hit(library, hit._replace(pairs=pairs), profile.residues)
        is_significant = hit.grade != "insignificant"
        row["is_assigned"] = is_significant and not _is_covered(row, by_family[row["family"]])
        is_further_domain = (hit.is_copy or hit.grade == "confident") and not _is_covered(row, rows)
        if len(rows) < max_alignments or (max_alignments and is_further_domain):
            template_rows = library.get_rows(hit.template)
            observed = _format_states(library.observed[template_rows].secondary)
            texts = (structure, query.sequence, library.profile[template_rows].sequence, observed)
            row |= dict(zip(ALIGNMENT_ROWS, map(partial(format_gapped_row, pairs), (0, 0, 1, 1), texts), strict=True))
            row["target_residues"] = " ".join(library.get_residue_ids(hit.template)[pairs[0, 1] : pairs[-1, 1] + 1])
        if row["is_assigned"] or not hit.is_copy:
            by_family[row["family"]].append(row)
            rows.append(row)
    return QueryResult(query_row | {column: best[column] for best in rows[:1] for column in _BEST_HIT_COLUMNS}, rows)


def grade_evalue(evalue: float, template_count: int) -> Grade:
    """Grade a hit. In a small library every template has a low E-value, so `possible` also limits the error rate.

    >>> grade_evalue(0.001, 3), grade_evalue(0.5, 3), grade_evalue(0.5, 10_000)
    ('confident', 'insignificant', 'possible')
    """
    if evalue <= defaults.SIGNIFICANT_EVALUE:
        return "confident"
    is_possible = evalue <= min(_MAX_POSSIBLE_EVALUE, _MAX_POSSIBLE_ERROR_RATE * template_count)
    return "possible" if is_possible else "insignificant"


def _describe_hit(library: FoldLibrary, hit: _Hit, query: UInt8Array) -> Row:
    query_residues = query[hit.pairs[:, 0]]
    template_residues = library.profile.residues[library.get_rows(hit.template)][hit.pairs[:, 1]]
    is_identical = (query_residues == template_residues) & (query_residues != UNKNOWN_RESIDUE)
    (qstart, tstart), (qend, tend) = hit.pairs[[0, -1]] + 1
    return {
        "target": library.names[hit.template],
        "target_class": library.classes[hit.template],
        **library.get_class_names(hit.template),
        "family": _get_superfamily(library, hit.template),
        "score": round(hit.score / np.log(2), 2),
        "evalue": hit.evalue,
        "significance": round(hit.statistic, 3),
        "grade": hit.grade,
        "identity": round(100 * is_identical.mean(), 1),
        "aligned": len(hit.pairs),
        "qstart": qstart,
        "qend": qend,
        "tstart": tstart,
        "tend": tend,
        "tlen": library.lengths[hit.template],
        "is_copy": hit.is_copy,
    }


def _format_states(states: NDArray[np.integer]) -> str:
    return "".join(SECONDARY_STATES[state] for state in states.tolist())


def _get_superfamily(library: FoldLibrary, template: int) -> str:
    """Return the template's superfamily, or else its flat label, or else its name."""
    return library.get_class_code(template, "superfamily") or library.names[template]


def _is_covered(row: Row, better_rows: list[Row]) -> bool:
    return any(_overlaps(row["qstart"], row["qend"], other["qstart"], other["qend"]) for other in better_rows)


def _overlaps(start: int, end: int, other_start: int, other_end: int) -> bool:
    """Test whether two inclusive ranges overlap by more than half of the shorter."""
    return 2 * (min(end, other_end) - max(start, other_start) + 1) > min(end - start, other_end - other_start) + 1
