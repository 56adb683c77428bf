from tests.alignment_helpers import MOTIFS

PROTEINS, CLUSTERS = MOTIFS / "proteins.fasta", MOTIFS / "clusters.tsv"


def test_align_output_is_read_by_arcs(run_cli):
    aligned = run_cli("align", PROTEINS, "--clusters", CLUSTERS, "--min-size", 13, out="aligned")
    assert set(aligned.files) == {"alignments.sto", "skipped.tsv", "summary.tsv"}
    assert aligned.table("skipped")["alignment"].tolist() == ["PS00496", "PS00628", "PS00846", "PS01152", "alone"]
    top = run_cli("arcs", aligned.out / "alignments.sto").table("peaks").iloc[0]
    assert top["alignment"] == "PS00302"
    assert "T-G-K-H-G" in top["pattern"]


def test_align_ignores_threads_and_row_order(run_cli, write_file):
    records, (header, *rows) = PROTEINS.read_text().split(">")[1:], CLUSTERS.read_text().splitlines(keepends=True)
    proteins, clusters = (
        write_file(">" + ">".join(records[::-1]), "p.fa"),
        write_file("".join([header, *rows[::-1]]), "c.tsv"),
    )
    one = run_cli("align", PROTEINS, "--clusters", CLUSTERS, "--threads", 1, out="one")
    assert one.files == run_cli("align", proteins, "--clusters", clusters, "--threads", 2, out="two").files
