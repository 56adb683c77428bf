import pandas as pd
import pytest

from tests.helpers import TEST_DATA

EXAMPLE = TEST_DATA / "example.tsv.gz"
SIMULATED = (*sorted(TEST_DATA.glob("hmmsearch/*.domtblout")), "--tree", TEST_DATA / "simulated_tree.nwk")
ADDITIONAL_INPUTS = [
    part
    for name in ("second", "later", "classes", "sources")
    for part in (f"--{name}", TEST_DATA / f"audit/{name}.tsv")
]


def test_audit_writes_test_and_figure_for_each_input(run_cli):
    result = run_cli("audit", *SIMULATED, *ADDITIONAL_INPUTS, plots=True)
    assert set(result.table("tests")["test"]) == {"overlapped", "unconfirmed", "removed"}
    flagged = result.table("evidence").query("flagged == 'yes'")
    assert flagged[["family", "removed", "source_distance"]].to_numpy().tolist() == [["planted_weak", "yes", "0"]]
    assert "not given, so not tested" not in result.summary
    assert {name for name in result.files if name.endswith(".png")} == {
        f"{name}.png" for name in ("threshold", "ranks", "tests", "classes", "distances", "saturation")
    }


def test_audit_flags_are_independent_of_second_method(run_cli):
    options = ("--weak-evalue", "1e-3", "--gain-cost", "1.5", "--max-copies", "2")
    strong = pd.read_csv(EXAMPLE, sep="\t").query("evalue < 1e-10")
    flags = run_cli("flag", EXAMPLE, *options, out="flags")
    strong.to_csv(flags.out / "second.tsv", sep="\t", index=False)
    audit = run_cli("audit", EXAMPLE, *options, "--second", flags.out / "second.tsv")
    assert audit.table("evidence")["flagged"].tolist() == flags.table("occurrences")["flagged"].tolist()


def test_audit_does_not_assess_trust(run_cli, monkeypatch):
    monkeypatch.delattr("domsieve.flagging.flags.assess_trust")
    summary = run_cli("audit", *SIMULATED).summary
    assert (summary["occurrences flagged"], summary["weak E-value"]) == ("1", "0.0001")
    assert not [item for item in summary if "trusted" in item]


def test_audit_is_independent_of_threads_and_row_order(run_cli, write_file):
    shuffled = pd.read_csv(EXAMPLE, sep="\t", dtype=str).sample(frac=1, random_state=0)
    classes = write_file("".join(f"{family}\t{family[-1]}\n" for family in shuffled["family"].unique()), "classes.tsv")
    other = run_cli(
        "audit", write_file(shuffled.to_csv(sep="\t", index=False)), "--classes", classes, "--threads", 2, out="b"
    )
    assert run_cli("audit", EXAMPLE, "--classes", classes, "--threads", 1).files == other.files


def test_audit_suggests_nothing_for_filtered_hits(run_cli, write_file):
    strong = pd.read_csv(EXAMPLE, sep="\t").query("evalue <= 1e-5")
    assert run_cli("audit", EXAMPLE).summary["suggested weak E-value"] == "0.0001"
    assert (
        "cut at a threshold"
        in run_cli("audit", write_file(strong.to_csv(index=False))).summary["suggested weak E-value"]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("family\ta\tb\tc\nx\t1\t1\t0\ny\t0\t2\t1\n", "no E-values"),
        ("genome\tfamily\tevalue\na\tx\t0\nb\tx\t0\n", "does not clearly double"),
        ("genome\tfamily\tevalue\na\tx\t0.1\nb\ty\t\n", "no hit has an E-value"),
    ],
)
def test_audit_explains_uninformative_input(run_cli, write_file, content, reason):
    result = run_cli(
        "audit", write_file(content), "--max-evalue", 1, "--classes", write_file("x\tone\n", "classes"), plots=True
    )
    assert reason in result.summary["suggested weak E-value"]
    assert result.summary["overlap test not run"] == "the hits have no positions"
    assert result.table("tests").empty


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("--classes", "PF00001\tx\n", "none of the input's families has a class"),
        ("--sources", "cone\tpinee\n", "pinee (close to pine)"),
        ("--later", "genome\tfamily\nelm\tcone\n", "genomes of the later release are in the input"),
    ],
)
def test_audit_rejects_unmatched_additional_input(run_cli, write_file, option, content, message):
    result = run_cli("audit", *SIMULATED, option, write_file(content))
    assert result.status == 2
    assert message in result.stderr
