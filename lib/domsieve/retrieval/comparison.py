"""Compare search methods by ROCn and by sensitivity per query, and summarise the result in a verdict."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from statistics import NormalDist
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from domsieve import defaults
from domsieve.core.classification import Classification
from domsieve.core.hits import Hits
from domsieve.core.notes import Notes
from domsieve.defaults import ROCN_SIGNIFICANCE, SEED
from domsieve.errors import InputError, validate_choice, validate_minimum
from domsieve.retrieval.curve import Curve, bootstrap_rocs, bootstrap_sensitivities, build_query_table
from domsieve.retrieval.gold_standard import MIN_RESAMPLING_GROUPS
from domsieve.retrieval.preparation import prepare_searches
from domsieve.retrieval.ranking import Ranking
from domsieve.util.typing import Float64Array

_SIGNIFICANT_DIGITS = 7
_TOLERANCE = 1e-12
_ERRORS_PER_QUERY = (0.01, 0.1, 1)
_LISTED_FALSE_POSITIVES = 100
_QUERY_MEANS = {"roc": "mean_query_roc", "first_fp_sensitivity": "first_fp_sensitivity", "top1": "top1", "top5": "top5"}
_SENSITIVITY = "sensitivity per query"
_TEST_COLUMNS = ["difference", "sd", "low", "high", "p_value"]
_DIFFERENCE_COLUMNS = [
    *("method_a", "method_b", "level", "n", *_TEST_COLUMNS, "sd_classical"),
    *(f"sensitivity_{column}" for column in _TEST_COLUMNS),
]
# With more queries per allowed false positive, a few queries' errors determine the pooled ROCn.
_MAX_QUERIES_PER_FALSE_POSITIVE = 20


class _Estimate(NamedTuple):
    """A statistic with its bootstrap replicates."""

    value: float
    replicates: Float64Array

    @property
    def sd(self) -> float:
        return float(np.std(self.replicates, ddof=1))

    @property
    def interval(self) -> Float64Array:
        return np.quantile(self.replicates, [ROCN_SIGNIFICANCE / 2, 1 - ROCN_SIGNIFICANCE / 2]).clip(0, 1)


type _Rocs = dict[tuple[str, defaults.Level, int], _Estimate]
type _Sensitivities = dict[tuple[str, defaults.Level], _Estimate]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare_methods`: the tables that `domsieve rocn` writes, and the curves behind them."""

    scores: pd.DataFrame
    differences: pd.DataFrame
    queries: pd.DataFrame
    false_positives: pd.DataFrame
    curves: Mapping[tuple[str, defaults.Level], Curve]
    rankings: Mapping[str, Ranking]
    query_count: int
    notes: Notes


def compare_methods(
    methods: Mapping[str, Hits] | Iterable[tuple[str, Hits]],
    truth: Classification,
    *,
    levels: Sequence[defaults.Level] = defaults.LEVELS,
    n: Sequence[int] = defaults.ROCN_CUTOFFS,
    queries: Collection[str] | defaults.QuerySet = defaults.QUERY_SET,
    database: Collection[str] | None = None,
    rank_by: defaults.RankBy = defaults.RANK_BY,
    weighting: defaults.Weighting = defaults.WEIGHTING,
    exceptions: bool = False,
    bootstrap: int = defaults.ROCN_BOOTSTRAP,
    seed: int = SEED,
) -> Comparison:
    """Score searches against a gold standard, and test whether they differ.

    Self hits are skipped, an ordered pair counts once, and false positives rank first on equal scores.

    Args:
        methods: Each method's name and hits. With a generator, only one method's hits are in memory at a time.
        truth: The gold standard.
        levels: ``homolog`` is the same superfamily; ``family``, ``superfamily`` and ``fold`` exclude closer pairs.
        n: The numbers of false positives up to which the curve is integrated.
        queries: The queries' identifiers; or ``all`` of the gold standard, those ``seen`` as a query in any
            method's hits, or (``auto``) whichever of the two the hits suggest.
        database: The identifiers of the searched proteins. By default all of the gold standard, unless the hits
            show that a subset was searched against itself.
        rank_by: The ranking measure; by default the E-value, if there is one.
        weighting: Whether pairs, queries or superfamilies have equal weight in the pooled scores.
        exceptions: Do not count pairs of Rossmann-like folds, or of beta-propellers, as false.
        bootstrap: The number of bootstrap replicates for intervals and p-values.
        seed: Random seed of the bootstrap.

    Returns:
        Scores per method, differences per pair of methods, scores per query, and the top false positives.

    Raises:
        InputError: A parameter is invalid, the hits do not match `truth`, or no query has a true partner.
    """
    levels, cutoffs = list(dict.fromkeys(levels)), list(dict.fromkeys(n))
    _validate_parameters(levels, cutoffs, queries, rank_by, weighting, bootstrap)
    named = methods.items() if isinstance(methods, Mapping) else methods
    rankings, standard, caveats, notes = prepare_searches(
        named, truth, queries, database, rank_by, exceptions, max(cutoffs)
    )
    query_count = int(standard.is_query.sum())
    curves = {
        (name, level): Curve.from_ranking(rankings[name], standard, level, weighting)
        for name in rankings
        for level in levels
    }
    tables = {
        (name, level, n): build_query_table(rankings[name], standard, level, n)
        for name, level, n in product(rankings, levels, cutoffs)
    }

    rocs: _Rocs = {}
    sensitivities: _Sensitivities = {}
    for level in levels:
        if (units := standard.get_resampling_units(level)) is None:
            units = np.arange(len(truth))
            caveats.append(
                f"the level {level} has under {MIN_RESAMPLING_GROUPS} groups, so intervals and p-values are too small"
            )
        true_weights = standard.count_partners(level) * standard.compute_pair_weights(level, weighting)
        level_curves = [curves[name, level] for name in rankings]
        roc_replicates = bootstrap_rocs(level_curves, cutoffs, units, true_weights, bootstrap, seed)
        mean_replicates = bootstrap_sensitivities(list(rankings.values()), standard, level, units, bootstrap, seed)
        for index, name in enumerate(rankings):
            sensitivity = tables[name, level, cutoffs[0]]["first_fp_sensitivity"].mean()
            sensitivities[name, level] = _Estimate(sensitivity, mean_replicates[index])
            for cutoff, replicates in zip(cutoffs, roc_replicates[index], strict=True):
                rocs[name, level, cutoff] = _Estimate(curves[name, level].compute_roc(cutoff), replicates)

    scores = pd.DataFrame(
        _build_score_row(case, curves[case[:2]], rocs[case], sensitivities[case[:2]], table)
        for case, table in tables.items()
    )
    differences = pd.DataFrame(
        _iter_difference_rows(list(rankings), levels, cutoffs, curves, rocs, sensitivities), columns=_DIFFERENCE_COLUMNS
    )
    notes |= {"weighting": weighting, "bootstrap samples": bootstrap, "seed": seed}
    notes["exceptions for related folds"] = "yes" if exceptions else "no"
    by_query = pd.concat(tables, names=["method", "level", "n"]).reset_index(level=[0, 1, 2])
    return Comparison(
        scores=_round_significant(scores),
        differences=_round_significant(differences),
        queries=_round_significant(by_query.reset_index(drop=True)),
        false_positives=pd.concat(
            [_list_false_positives(name, ranking, truth) for name, ranking in rankings.items()], ignore_index=True
        ),
        curves=curves,
        rankings=rankings,
        query_count=query_count,
        notes=_format_verdicts(scores, differences, rankings, caveats, query_count) | notes,
    )


def _format_verdicts(
    scores: pd.DataFrame,
    differences: pd.DataFrame,
    rankings: Mapping[str, Ranking],
    caveats: list[str],
    query_count: int,
) -> Notes:
    """Return a sentence for each measure and level. The one that suits `query_count` has the key "verdict"."""
    sentences = {}
    for level, n in dict.fromkeys(zip(scores["level"], scores["n"], strict=True)):
        case_scores, tests = (table[(table["level"] == level) & (table["n"] == n)] for table in (scores, differences))
        for measure, column, prefix, limits in (
            (f"ROC{n}", "roc", "", _describe_short_lists(rankings, n)),
            (_SENSITIVITY, "first_fp_sensitivity", "sensitivity_", _describe_clean_queries(rankings, query_count)),
        ):
            finding = _describe_best_method(case_scores, tests, column, prefix)
            qualifications = "; also, ".join([*_describe_output_limits(rankings, limits), *caveats])
            sentence = f"By {measure} at the level {level}, {finding}{qualifications and f'; but {qualifications}'}."
            sentences[measure, level] = sentence
    suitable_cutoffs = scores["n"][scores["n"] * _MAX_QUERIES_PER_FALSE_POSITIVE >= query_count]
    measure = f"ROC{suitable_cutoffs.iloc[0]}" if len(suitable_cutoffs) else _SENSITIVITY
    verdict = sentences.pop((measure, scores["level"].iloc[0]))
    return {"verdict": verdict, **{f"verdict for {name}, {level}": text for (name, level), text in sentences.items()}}


def _describe_best_method(scores: pd.DataFrame, tests: pd.DataFrame, column: str, prefix: str) -> str:
    """Compare the method with the highest `column` to the others. `prefix` selects its interval and p-value."""
    best, *others = scores.sort_values(column, ascending=False, kind="stable").to_dict("records")
    if not others:
        low, high = best[f"{prefix}low"], best[f"{prefix}high"]
        return f"{best['method']} scores {best[column]:.4g} (95% interval {low:.3g} to {high:.3g})"
    p_values = {frozenset(pair): p for *pair, p in tests[["method_a", "method_b", f"{prefix}p_value"]].to_numpy()}
    groups: dict[str, list[str]] = {"is better than": [], "cannot be told apart from": []}
    for other in others:
        p = p_values[frozenset([best["method"], other["method"]])]
        description = f"{other['method']} ({other[column]:.4g}, p {'< 0.001' if p < 0.001 else f'= {p:.2g}'})"
        groups["is better than" if p < ROCN_SIGNIFICANCE else "cannot be told apart from"].append(description)
    clauses = [f"{claim} {' and '.join(methods)}" for claim, methods in groups.items() if methods]
    return f"{best['method']} ({best[column]:.4g}) {', and '.join(clauses)}"


def _describe_short_lists(rankings: Mapping[str, Ranking], n: int) -> list[str]:
    counts = {name: ranking.false_counts.sum() for name, ranking in rankings.items()}
    methods = [f"{name} (after {count:,})" for name, count in counts.items() if count < n]
    return [f"the list ends before {n:,} false positives in {', '.join(methods)}"] if methods else []


def _describe_clean_queries(rankings: Mapping[str, Ranking], query_count: int) -> list[str]:
    methods = [name for name, ranking in rankings.items() if 2 * np.count_nonzero(ranking.false_counts) < query_count]
    return [f"most queries have no false positive in {', '.join(methods)}"] if methods else []


def _describe_output_limits(rankings: Mapping[str, Ranking], other_limits: list[str]) -> list[str]:
    capped = [f"{name} (at {cap:,})" for name, ranking in rankings.items() if (cap := ranking.cap)]
    limits = ([f"the hits for each query were capped in {', '.join(capped)}"] if capped else []) + other_limits
    return [f"{' and '.join(limits)}, so this partly measures output limits"] if limits else []


def _validate_parameters(
    levels: Sequence[str],
    cutoffs: Sequence[int],
    queries: Collection[str],
    rank_by: str,
    weighting: str,
    bootstrap: int,
) -> None:
    if not levels or not cutoffs or not 1 <= min(cutoffs) <= max(cutoffs) <= defaults.MAX_ROCN_CUTOFF:
        raise InputError(f"Provide at least one level, and at least one `n` from 1 to {defaults.MAX_ROCN_CUTOFF:,}.")
    for level in levels:
        validate_choice("levels", level, get_args(defaults.Level))
    if isinstance(queries, str):
        validate_choice("queries", queries, get_args(defaults.QuerySet))
    validate_choice("rank_by", rank_by, get_args(defaults.RankBy))
    validate_choice("weighting", weighting, get_args(defaults.Weighting))
    validate_minimum("bootstrap", bootstrap, defaults.MIN_ROCN_BOOTSTRAP)


def _build_score_row(
    case: tuple[str, str, int], curve: Curve, roc: _Estimate, sensitivity: _Estimate, queries: pd.DataFrame
) -> dict[str, Any]:
    method, level, n = case
    coverages = {rate: float(curve.get_coverage(int(rate * len(queries)))) for rate in _ERRORS_PER_QUERY}
    return {
        **{"method": method, "level": level, "n": n, "true_total": queries["true_total"].sum()},
        **{"roc": roc.value, "sd": roc.sd, "low": roc.interval[0], "high": roc.interval[1]},
        **{name: queries[column].mean() for column, name in _QUERY_MEANS.items()},
        **{f"coverage_at_{rate:g}_epq": coverage for rate, coverage in coverages.items()},
        "sd_classical": curve.compute_classical_sd(n),
        **{"sensitivity_low": sensitivity.interval[0], "sensitivity_high": sensitivity.interval[1]},
    }


def _iter_difference_rows(
    methods: list[str],
    levels: Sequence[defaults.Level],
    cutoffs: Sequence[int],
    curves: Mapping[tuple[str, defaults.Level], Curve],
    rocs: _Rocs,
    sensitivities: _Sensitivities,
) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of `_DIFFERENCE_COLUMNS`. The sensitivity does not depend on n, so it has fewer tests."""
    cases = list(product(combinations(methods, 2), levels))
    for (a, b), level in cases:
        sensitivity_test = _test_difference(sensitivities[a, level], sensitivities[b, level], len(cases))
        for n in cutoffs:
            roc_test = _test_difference(rocs[a, level, n], rocs[b, level, n], len(cases) * len(cutoffs))
            classical_sd = curves[a, level].compute_classical_sd(n, curves[b, level])
            yield a, b, level, n, *roc_test, classical_sd, *sensitivity_test


def _test_difference(first: _Estimate, second: _Estimate, test_count: int) -> tuple[float, ...]:
    """Return the `_TEST_COLUMNS` of a paired z-test, with a Bonferroni correction for `test_count` tests."""
    difference = first.value - second.value
    sd = _Estimate(difference, first.replicates - second.replicates).sd
    margin = sd * NormalDist().inv_cdf(1 - ROCN_SIGNIFICANCE / 2 / test_count)
    p_value = math.erfc(abs(difference) / sd / math.sqrt(2)) if sd > _TOLERANCE else abs(difference) <= _TOLERANCE
    return difference, sd, difference - margin, difference + margin, min(float(p_value) * test_count, 1.0)


def _round_significant(table: pd.DataFrame) -> pd.DataFrame:
    """Round to significant digits, since scores and p-values can be very small."""
    table = table.copy()
    for name in table.select_dtypes(float):
        table[name] = [float(f"{value:.{_SIGNIFICANT_DIGITS}g}") for value in table[name]]
    return table


def _list_false_positives(method: str, ranking: Ranking, truth: Classification) -> pd.DataFrame:
    query, target, key = (ranking.false[column][:_LISTED_FALSE_POSITIVES] for column in ("query", "target", "key"))
    names, classes = pd.array(truth.names, "str"), pd.array(truth.classes or [None] * len(truth), "str")
    by_evalue = ranking.measure == "evalue"
    return pd.DataFrame(
        {
            "method": pd.array([method] * len(key), "str"),
            "rank": np.arange(1, len(key) + 1),
            "query": names.take(query),
            "target": names.take(target),
            "evalue": np.maximum(key, 0) if by_evalue else np.nan,
            "score": np.nan if by_evalue else -key,
            "query_class": classes.take(query),
            "target_class": classes.take(target),
        }
    )
