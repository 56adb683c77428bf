from domsieve import read_hits
from tests.helpers import TEST_DATA


def test_read_hits_reads_concatenated_hhr_reports():
    path = TEST_DATA / "retrieval/hhsearch.hhr"
    expected = []
    for report in path.read_text().split("Query         ")[1:]:
        listed = report.partition("Template HMM\n")[2].partition("\n\n")[0]
        rows = [line.split() for line in listed.splitlines()]
        expected += [[report.split()[0], row[1], float(row[4]), float(row[6])] for row in rows]
    assert len(expected) > 10
    assert read_hits(path).to_frame().to_numpy().tolist() == expected


def test_read_hits_restores_truncated_hhr_names(write_file):
    name = "a_name_of_more_than_thirty_letters"
    text = (TEST_DATA / "retrieval/hhsearch.hhr").read_text()
    text = text.replace("  1 " + "d1a1 a.1.1.1".ljust(30), f"  1 {name[:30]}", 1).replace(">d1a1", f">{name}", 1)
    assert read_hits(write_file(text)).to_frame()["target"].tolist()[:2] == [name, "d1c1"]
