import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.rocn_error_rate import measure_rejection_rates
from domsieve import Classification, Hits, InputError, compare_methods, read_classification, read_hits
from domsieve.retrieval import ranking

LEVELS = ["homolog", "family", "superfamily", "fold"]


def make_hits(rows, measures=("evalue",)):
    query, target, *values = zip(*rows, strict=True)
    names, codes = np.unique([*query, *target], return_inverse=True)
    columns = {name: np.array(column, float) for name, column in zip(measures, values, strict=True)}
    return Hits(pa.array(names), *codes.astype(np.int32).reshape(2, -1), columns)


def make_random_case(seed, rows=500):
    """Return classes and unsorted rows with self hits, repeated pairs, ties, zeros and unknown identifiers."""
    rng = np.random.default_rng(seed)
    classes = {f"p{number}": "a.{}.{}.{}".format(*rng.integers([4, 2, 2])) for number in range(30)}
    names = [*classes, "unclassified"]
    evalues = [0, *10.0 ** np.arange(-20, 2)]
    return classes, [(*map(str, rng.choice(names, 2)), rng.choice(evalues)) for _ in range(rows)]


def rank_naively(classes, rows, level, queries):
    """Return the ranked (query, is_true, target) rows, and each query's number of partners."""

    def classify_pair(query, target):
        one, other = classes[query].split("."), classes[target].split(".")
        shared = max(depth for depth in range(5) if one[:depth] == other[:depth])
        true = {"homolog": (3, 4), "family": (4,), "superfamily": (3,), "fold": (2,)}[level]
        return True if shared in true else False if shared < 2 else None

    best = {}
    for query, target, evalue in rows:
        if query != target and query in queries and target in classes and classify_pair(query, target) is not None:
            best[query, target] = min(evalue, best.get((query, target), evalue))
    ranked = sorted((evalue, classify_pair(*pair), *pair) for pair, evalue in best.items())
    partners = {
        query: sum(bool(classify_pair(query, other)) for other in classes if other != query) for query in queries
    }
    return [(query, true, target) for _, true, query, target in ranked], partners


def compute_naive_roc(ranked, n, total, weight=lambda query: 1):
    true_weight, ahead = 0, []
    for query, true, _ in ranked:
        true_weight += true * weight(query)
        ahead += [] if true else [true_weight]
    return sum((ahead + [true_weight] * n)[:n]) / (n * total)


@pytest.mark.parametrize("seed", range(8))
def test_compare_methods_matches_brute_force(seed, monkeypatch):
    monkeypatch.setattr(ranking, "_CHUNK_ROWS", 60)
    classes, rows = make_random_case(seed)
    queries = list(classes)[: 30 - 2 * seed]
    truth = Classification.from_classes(classes, "scop")
    result = compare_methods(
        {"m": make_hits(rows)}, truth, levels=LEVELS, n=[3, 40, 900], queries=queries, bootstrap=20
    )
    for score in result.scores.to_dict("records"):
        ranked, partners = rank_naively(classes, rows, score["level"], queries)
        total, n = sum(partners.values()), score["n"]
        assert (score["true_total"], score["roc"]) == (total, pytest.approx(compute_naive_roc(ranked, n, total)))
        subset = {query: [row for row in ranked if row[0] == query] for query in queries if partners[query]}
        expected = {
            "mean_query_roc": np.mean([compute_naive_roc(subset[query], n, partners[query]) for query in subset]),
            "first_fp_sensitivity": np.mean([compute_naive_roc(subset[query], 1, partners[query]) for query in subset]),
            **{f"top{top}": np.mean([any(row[1] for row in rows[:top]) for rows in subset.values()]) for top in (1, 5)},
        }
        allowed = len(queries)
        expected["coverage_at_1_epq"] = (allowed + 1) * compute_naive_roc(
            ranked, allowed + 1, total
        ) - allowed * compute_naive_roc(ranked, allowed, total)
        assert {name: score[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("weighting", ["queries", "superfamilies"])
def test_compare_methods_weights_queries_and_superfamilies(weighting):
    classes, rows = make_random_case(1)
    ranked, partners = rank_naively(classes, rows, "homolog", classes)
    unit = {query: query if weighting == "queries" else label[:5] for query, label in classes.items()}
    totals = pd.Series(partners).groupby(unit).sum()
    expected = compute_naive_roc(ranked, 50, (totals > 0).sum(), lambda query: 1 / max(totals[unit[query]], 1))
    truth = Classification.from_classes(classes, "scop")
    assert compare_methods({"m": make_hits(rows)}, truth, weighting=weighting).scores["roc"][0] == pytest.approx(
        expected
    )


def test_compute_classical_sd_matches_poisson_resampling():
    rng, n = np.random.default_rng(1), 200
    classes = {f"p{number}": f"a.{number // 15}.1.1" for number in range(150)}
    pairs = [(query, target) for query in classes for target in classes if query != target]
    shared = np.array([-1.5 * (classes[query] == classes[target]) for query, target in pairs]) + rng.normal(
        size=len(pairs)
    )
    methods = {
        name: [(*pair, e) for pair, e in zip(pairs, np.exp(shared + rng.normal(0, 0.3, len(pairs))), strict=True)]
        for name in "ab"
    }
    result = compare_methods(
        {name: make_hits(rows) for name, rows in methods.items()},
        Classification.from_classes(classes, "scop"),
        n=[n],
        bootstrap=20,
    )

    copies, samples = {}, []
    for rows in methods.values():
        ranked, partners = rank_naively(classes, rows, "homolog", classes)
        errors, area = np.zeros(3000), 0
        for query, true, target in ranked[:2000]:
            if true:
                area = area + np.maximum(n - errors, 0)
            else:
                errors += copies.setdefault((query, target), rng.poisson(1, 3000))
        samples.append(area / (n * sum(partners.values())))
    assert result.scores["sd_classical"].tolist() == pytest.approx(np.std(samples, axis=1), rel=0.06)
    assert result.differences["sd_classical"][0] == pytest.approx(np.std(samples[0] - samples[1]), rel=0.06)


def test_compare_methods_has_nominal_error_rate_and_power():
    bootstrap, classical, sensitivity = measure_rejection_rates("by query", trials=60, seed=3, superfamilies=150)
    assert max(bootstrap, sensitivity) <= 0.12 < classical
    assert measure_rejection_rates("by query", trials=10, seed=3, superfamilies=150, advantage=1.5)[0] >= 0.8


PAIRS = Classification.from_classes({"a": "x", "b": "x", "c": "y", "d": "y"})


def compare_rows(rows, truth=PAIRS, measures=("evalue",), **options):
    return compare_methods({"m": make_hits(rows, measures)}, truth, **{"n": [1], "queries": "all", **options})


@pytest.mark.parametrize(
    ("rows", "measures", "expected"),
    [
        ([("a", "b", 1e-5), ("a", "c", 1e-5)], ["evalue"], 0),
        ([("a", "b", 1e-5, 90), ("a", "c", 1e-5, 20)], ["evalue", "score"], 0),
        ([("a", "c", 0, 700), ("a", "b", 0, 900)], ["evalue", "score"], 0.25),
        ([("a", "c", 1e-320), ("a", "b", 0)], ["evalue"], 0.25),
        ([("a", "c", -3), ("a", "b", 2)], ["score"], 0.25),
        ([("a", "a", 0), ("a", "b", 5), ("a", "b", 1e-9), ("a", "b", 1e-8), ("a", "c", 1)], ["evalue"], 0.25),
        ([("a", "z", 1e-30), ("a", "b", 1e-9), ("b", "a", 1e-9)], ["evalue"], 0.5),
    ],
    ids=["tie", "tie despite scores", "zeros by score", "subnormal", "scores", "self and repeats", "unknown"],
)
def test_compare_methods_matches_worked_examples(rows, measures, expected):
    assert compare_rows(rows, measures=measures).scores["roc"][0] == expected


def test_compare_methods_matches_identifiers_and_counts_unknown():
    notes = compare_rows([("a.pdb", "z", 1e-30), ("a.pdb", "sp|b|B_HUMAN", 1e-9)]).notes
    assert (notes["m: identifiers not in the gold standard"], notes["m: false positives"]) == ("1: z", 0)
    with pytest.raises(InputError, match="Only 0 of the 2 identifiers"):
        compare_rows([("y", "z", 1)])


def test_compare_methods_accepts_true_pairs():
    truth = Classification.from_pairs([("a", "b"), ("c", "b")])
    result = compare_rows([("b", "a", 1e-9), ("a", "c", 1e-8), ("b", "c", 1e-7)], truth)
    assert result.scores.loc[0, ["true_total", "roc"]].tolist() == [4, 0.25]
    assert result.false_positives[["query", "target", "evalue"]].to_numpy().tolist() == [["a", "c", 1e-8]]


def test_compare_methods_applies_exceptions_to_rossmann_folds_only():
    truth = Classification.from_classes({"a": "c.2.1.1", "b": "c.2.1.1", "c": "c.30.1.1", "d": "c.20.1.1"}, "scop")
    rows = [("a", "c", 1e-9), ("a", "b", 1e-8), ("a", "d", 1e-7)]
    assert [
        compare_rows(rows, truth, exceptions=exceptions).false_positives["target"].tolist()
        for exceptions in (False, True)
    ] == [
        ["c", "d"],
        ["d"],
    ]


def test_compare_methods_uses_union_of_queries():
    classes = {f"p{number}": str(number // 5) for number in range(20)}
    methods = {
        name: make_hits([(query, target, 1e-9) for query in queries for target in classes])
        for name, queries in (("one", ["p0"]), ("two", ["p0", "p7"]))
    }
    truth = Classification.from_classes(classes)
    assert compare_methods(methods, truth).scores["true_total"].tolist() == [8, 8]
    assert compare_methods(methods, truth, queries=["p0", "p7", "p19"]).scores["true_total"].tolist() == [12, 12]


def test_compare_methods_reports_capped_and_short_lists():
    classes = {f"p{number}": str(number // 4) for number in range(60)}
    all_rows = [(query, target, 1.0 + (classes[query] != classes[target])) for query in classes for target in classes]
    capped = [row for row in all_rows if row[2] == 1 or row[1] == f"p{4 if classes[row[0]] == '0' else 0}"]
    methods = {"whole": all_rows, "capped": capped, "short": [row for row in all_rows if row[2] == 1]}
    verdict = compare_methods(
        {name: make_hits(rows) for name, rows in methods.items()}, Classification.from_classes(classes)
    ).notes["verdict"]
    assert "capped in capped (at 5) and the list ends before 50 false positives in short (after 0), so" in verdict


def test_compare_methods_detects_searched_subset():
    classes = {f"p{number}": str(number % 20) for number in range(200)}
    rows = [(f"p{a}", f"p{b}", 1e-9) for a in range(60) for b in range(60) if a % 20 == b % 20]
    result = compare_methods({"m": make_hits(rows)}, Classification.from_classes(classes))
    assert result.scores.loc[0, ["true_total", "roc"]].tolist() == pytest.approx([120, 1])
    assert "only the 60 of 200" in result.notes["verdict"]

    methods = {"all": rows, "killed": rows[:120], "once": [row for row in rows if row[0] < row[1]]}
    verdict = compare_methods(
        {name: make_hits(subset) for name, subset in methods.items()}, Classification.from_classes(classes)
    ).notes["verdict"]
    assert "killed lacks 20 queries that another method has; also, once has each pair in one direction" in verdict


def test_compare_methods_merges_name_variants():
    assert (
        compare_rows([("a.pdb_A", "a", 0), ("a.pdb_A", "b", 1e-9), ("a", "b", 1e-9), ("b.pdb", "a", 1e-9)]).scores[
            "roc"
        ][0]
        == 0.5
    )


def test_compare_methods_rejects_labels_read_as_pairs():
    with pytest.raises(InputError, match="set `format` to labels"):
        compare_rows([("a", "b", 1e-9)], Classification.from_pairs([("kinase", "a"), ("kinase", "b")]))


def test_compare_methods_applies_bonferroni_correction():
    classes, rows = make_random_case(1)
    truth = Classification.from_classes(classes, "scop")
    better = make_hits([(q, t, e / 1e9 if classes.get(q) == classes.get(t) else e) for q, t, e in rows])
    two = compare_methods({"a": better, "b": make_hits(rows)}, truth).differences["p_value"]
    three = compare_methods({"a": better, "b": make_hits(rows), "c": make_hits(rows)}, truth).differences["p_value"]
    assert 0 < two[0] < 0.3
    assert three.tolist() == pytest.approx([3 * two[0], 3 * two[0], 1])


def test_compare_methods_matches_scop40_reference_scores(shared_data):
    directory = shared_data / "scop"
    methods = {name: read_hits(directory / f"hits/{name}.tsv.gz") for name in ("blastp", "diamond", "mmseqs2")}
    truth = read_classification(directory / "scop40/scop40_sccs.tsv")
    result = compare_methods(methods, truth, levels=LEVELS, n=[50, 1000], bootstrap=20)
    reference = pd.read_csv(directory / "hits/reference_scores.tsv", sep="\t", index_col=[0, 1])
    for row in result.scores.itertuples():
        expected = reference.loc[(row.method, row.level), ["T", f"roc{row.n}", f"sd{row.n}", "sens_first_fp"]]
        assert [row.true_total, row.roc, row.sd_classical, row.first_fp_sensitivity] == pytest.approx(
            expected.tolist(), rel=1e-5
        )
    assert result.differences["sd_classical"][0] == pytest.approx(0.000625, abs=5e-7)


def make_family_search(protein_count, family_count):
    """Return flat classes, and the rows of a perfect all-against-all search."""
    classes = {f"p{number}": str(number % family_count) for number in range(protein_count)}
    pairs = [(a, b) for a in range(protein_count) for b in range(a % family_count, protein_count, family_count)]
    return classes, [(f"p{a}", f"p{b}", 1e-9) for a, b in pairs]


@pytest.mark.parametrize(
    ("searched_count", "lists"), [(60, ["queries"]), (40, ["database"]), (190, ["queries", "database"])]
)
def test_compare_methods_ignores_proteins_that_were_not_searched(searched_count, lists):
    searched, rows = make_family_search(searched_count, 20)
    truth = Classification.from_classes(make_family_search(200, 20)[0])
    scores = compare_methods({"m": make_hits(rows)}, truth, **dict.fromkeys(lists, searched)).scores
    assert scores.loc[0, ["true_total", "roc"]].tolist() == pytest.approx([len(rows) - searched_count, 1])


def test_compare_methods_counts_partners_of_query_outside_database():
    scores = compare_rows([("a", "b", 1e-9), ("b", "a", 1e-9)], queries=["a", "b"], database=["b", "c"]).scores
    assert scores.loc[0, ["true_total", "roc"]].tolist() == [1, 1]


def test_compare_methods_reports_uncounted_queries_in_verdict():
    classes, rows = make_family_search(48, 12)
    hits = make_hits([row for row in rows if row[0] in ("p0", "p1") and row[0] != row[1]])
    inferred, listed = (
        compare_methods({"m": hits}, Classification.from_classes(classes), queries=queries).notes["verdict"]
        for queries in ("auto", ["p0", "p1", "p2"])
    )
    assert "queries without a hit are not counted" in inferred
    assert "not counted" not in listed


def test_compare_methods_reports_sd_consistent_with_interval():
    classes, rows = make_family_search(400, 100)
    methods = {"all": make_hits(rows), "half": make_hits([row for row in rows if int(classes[row[0]]) < 50])}
    result = compare_methods(methods, Classification.from_classes(classes), queries="all")
    score, test = result.scores.iloc[1], result.differences.iloc[0]
    binomial_sd = (0.5 * 0.5 / 100) ** 0.5
    assert [score.sd, test.sd, test.sensitivity_sd] == pytest.approx([binomial_sd] * 3, rel=0.1)
    widths = [score.high - score.low, test.high - test.low, score.sensitivity_high - score.sensitivity_low]
    assert widths == pytest.approx([3.92 * binomial_sd] * 3, rel=0.1)


@pytest.mark.parametrize(("cutoffs", "measure"), [([5], "sensitivity per query"), ([5, 20], "ROC20"), ([50], "ROC50")])
def test_compare_methods_selects_verdict_measure_by_query_count(cutoffs, measure):
    classes, rows = make_family_search(400, 100)
    notes = compare_methods({"m": make_hits(rows)}, Classification.from_classes(classes), n=cutoffs).notes
    assert notes["verdict"].startswith(f"By {measure} at")
    assert sum(item.startswith("verdict") for item in notes) == len(cutoffs) + 1


def test_bootstrap_sensitivities_allows_for_shared_false_targets():
    *_, rejection_rate = measure_rejection_rates("by query, both directions", trials=40, seed=3, superfamilies=150)
    assert rejection_rate <= 0.1
