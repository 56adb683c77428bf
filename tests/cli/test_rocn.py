import random

import pytest

from tests.helpers import TEST_DATA

DATA = TEST_DATA / "retrieval"
HITS = [DATA / "blastp.tsv", DATA / "diamond.tsv"]
TRUTH = ["--truth", DATA / "classified.fa"]


def test_rocn_writes_tables_figures_and_verdict(run_cli):
    result = run_cli("rocn", *HITS, *TRUTH, "-n", 10, "-n", 50, "--level", "family", "--level", "homolog", plots=True)
    assert list(result.table("scores"))[:8] == ["method", "level", "n", "true_total", "roc", "sd", "low", "high"]
    assert " ".join(list(result.table("differences"))[:9]) == "method_a method_b level n difference sd low high p_value"
    assert [len(result.table(name)) for name in ("scores", "differences", "queries")] == [8, 4, 8 * 72]
    assert {"roc.png", "coverage.png", "scores.png", "calibration.png", "figures.pdf"} < set(result.files)
    assert result.stdout.startswith("verdict: By ROC10 at the level family, blastp (")
    assert "is better than diamond" in result.summary["verdict"]


def test_rocn_ignores_threads_and_input_order(run_cli, write_file):
    lines = HITS[0].read_text().splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    shuffled = run_cli(
        "rocn", HITS[1], write_file("".join(lines), "blastp.txt"), *TRUTH, "--threads", 1, out="shuffled"
    )
    assert shuffled.files == run_cli("rocn", *HITS, *TRUTH, "--threads", 2).files


def test_rocn_plots_single_method_without_false_positives(run_cli, write_file):
    edges = write_file("d1a1\td1b1\t5\n", "_$x$.tsv")
    result = run_cli("rocn", edges, *TRUTH, "--columns", "query target score", "--query-set", "all", plots=True)
    assert float(result.table("scores")["roc"][0]) == pytest.approx(1 / 360)
    assert result.table("differences").empty


def test_rocn_applies_columns_and_round_only_where_needed(run_cli, write_file):
    rows = [line.split("\t") for line in HITS[0].read_text().splitlines()]
    edges = write_file("".join(f"{row[0]}\t{row[1]}\t{row[11]}\n" for row in rows), "bits/hits.tsv")
    by_target = write_file("".join("\t".join(row) + "\n" for row in sorted(rows)), "blast/hits.tsv")
    both = run_cli("rocn", edges, by_target, *TRUTH, "--columns", "query target score", "--round", 2).table("scores")
    assert both["method"].tolist() == ["bits", "blast"]
    assert both["roc"][1] == run_cli("rocn", HITS[0], *TRUTH).table("scores")["roc"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*HITS, *TRUTH, "--level", "fold"], "No query has a true partner at the level 'fold'"),
        ([HITS[0], HITS[0], *TRUTH], "Two methods are named"),
        ([TEST_DATA / "psiblast.tsv", *TRUTH], "are in the gold standard"),
        ([*HITS, *TRUTH, "--truth-format", "labels", "--exceptions"], "folds of SCOP"),
        (TRUTH, "There is no input"),
    ],
)
def test_rocn_rejects_invalid_input(run_cli, arguments, message):
    result = run_cli("rocn", *arguments)
    assert (result.status, result.out.exists()) == (2, False)
    assert message in result.stderr
