import pytest

from tests.alignment_helpers import MOTIFS
from tests.helpers import AWKWARD_NAMES
from tests.structure_helpers import STRUCTURES, get_structure_path

FAMILY, FAMILIES, UNALIGNED = MOTIFS / "PS00302.fasta", MOTIFS / "families.sto", MOTIFS / "proteins.fasta"


def test_arcs_writes_tables_figure_and_annotation(run_cli):
    result = run_cli("arcs", FAMILY, plots=True)
    others = {"summary.tsv", "track_01_PS00302.png", "figures.pdf", "jalview_01_PS00302.txt"}
    assert set(result.files) == {"columns.tsv", "peaks.tsv", *others}
    columns, peaks = result.table("columns"), result.table("peaks")
    assert " ".join(columns) == "alignment column consensus occupancy logos arcs score"
    assert " ".join(peaks) == "alignment rank column start end height pattern matching sequences"
    assert "T-G-K-H-G" in peaks["pattern"][0]
    assert peaks["height"][0] == columns["score"][int(peaks["column"][0]) - 1]


def test_arcs_writes_jalview_value_per_column(run_cli):
    result = run_cli("arcs", FAMILY)
    header, bars, marks = (line.split("\t") for line in result.files["jalview_01_PS00302.txt"].decode().splitlines())
    values = [float(cell.partition(",")[0]) for cell in bars[3].split("|")]
    assert (header, bars[0], marks[0]) == (["JALVIEW_ANNOTATION"], "BAR_GRAPH", "NO_GRAPH")
    assert values == pytest.approx(result.table("columns")["score"].astype(float).tolist(), abs=1e-4)
    assert marks[3].split("|").index("#1") + 1 == int(result.table("peaks")["column"][0])


def test_arcs_writes_accuracy_only_with_truth(run_cli):
    result = run_cli("arcs", FAMILIES, "--truth", MOTIFS / "truth.tsv", "--show", "PS00846", plots=True)
    assert {"accuracy.png", "complexity.tsv", "ranks.tsv", "motifs.tsv", "track_01_PS00846.png"} <= set(result.files)
    row = result.table("accuracy").query("score == 'arcs' and neighbourhood == '7'").iloc[0]
    expected = ", ".join(f"{float(row[top]):.1f}" for top in ("top1", "top2", "top3"))
    assert result.summary["motif in the top 1, 2, 3 peaks (%)"] == expected
    assert set(run_cli("arcs", FAMILY, "--show-first", 0).files) == {"columns.tsv", "peaks.tsv", "summary.tsv"}


def test_arcs_ignores_threads_and_file_order(run_cli):
    files = [FAMILIES, MOTIFS / "rna.aln"]
    one = run_cli("arcs", *files, "--score", "motif", "--threads", 1, out="one")
    assert one.files == run_cli("arcs", *files[::-1], "--score", "motif", "--threads", 2, out="two").files


def test_arcs_writes_grades_onto_structure(run_cli):
    alignment, structure = STRUCTURES / "alignments" / "d1cih__.afa", get_structure_path("d1cih__")
    result = run_cli("arcs", alignment, "--structure", structure, plots=True)
    assert {"grades.pdb", "grades.pml", "grades.cxc", "grades_01_d1cih_.png"} <= set(result.files)
    haem_ligand = result.table("columns").query("position == '18'").iloc[0]
    assert haem_ligand[["residue", "grade", "sequence_position"]].tolist() == ["H", "9", "23"]
    assert "Most grades of d1cih__ are uncertain" in result.summary["warning"]
    assert not any(name.startswith("grades") for name in run_cli("arcs", alignment).files)


def test_arcs_preserves_names(run_cli, write_file):
    result = run_cli("arcs", "--manifest", write_file("".join(f"{name}\t{FAMILY}\n" for name in AWKWARD_NAMES)))
    assert result.table("peaks")["alignment"].unique().tolist() == sorted(AWKWARD_NAMES)


def test_arcs_rejects_or_skips_bad_alignment(run_cli):
    stopped = run_cli("arcs", FAMILIES, UNALIGNED)
    assert (stopped.status, stopped.out.exists()) == (2, False)
    assert "proteins.fasta: the sequences are not aligned" in stopped.stderr
    result = run_cli("arcs", FAMILIES, UNALIGNED, "--skip-bad")
    assert (result.summary["alignments"], result.summary["bad alignments, skipped"]) == ("5", "1: proteins")
    assert "not aligned" in result.table("skipped")["reason"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([FAMILY, "--neighbourhood", 6], "must be an odd number"),
        ([FAMILY, "--show", "PS00303"], "no alignment PS00303 (close to PS00302)"),
        ([UNALIGNED, "--skip-bad"], "not aligned"),
        ([FAMILY, "--structure", get_structure_path("1ard")], "No chain of 1ard is at least 90% identical"),
        ([], "There is no input"),
    ],
)
def test_arcs_rejects_invalid_input(run_cli, arguments, message):
    result = run_cli("arcs", *arguments)
    assert (result.status, result.out.exists(), result.stderr.count("\n")) == (2, False, 1)
    assert message in result.stderr
