import pytest

from domsieve import InputError, read_assignments, read_hits
from tests.helpers import TEST_DATA


@pytest.mark.parametrize("requested_round", [1, 2, 3, None])
@pytest.mark.parametrize("name", ["psiblast.tsv", "psiblast_commented.txt"])
def test_read_hits_matches_psiblast_iteration_comments(name, requested_round):
    expected = {}
    for search in (TEST_DATA / "psiblast_commented.txt").read_text().split("# Iteration: ")[1:]:
        rows = [line.split("\t") for line in search.splitlines() if "\t" in line]
        if int(search.split()[0]) <= (requested_round or 99) and rows:
            expected[rows[0][0]] = [[row[0], row[1], float(row[10])] for row in rows]
    actual = read_hits(TEST_DATA / name, round=requested_round).to_frame()[["query", "target", "evalue"]]
    assert actual.to_numpy().tolist() == [row for rows in expected.values() for row in rows]


def test_read_hits_detects_rounds_without_marker(write_file):
    path = TEST_DATA / "psiblast.tsv"
    bare = write_file(path.read_text().replace("Search has CONVERGED!", ""))
    assert read_hits(bare).to_frame().equals(read_hits(path).to_frame())


@pytest.mark.parametrize("read", [read_hits, read_assignments])
def test_validate_round_order_rejects_sorted_table(write_file, read):
    rows = [line.split("\t") for line in (TEST_DATA / "psiblast.tsv").read_text().splitlines() if "\t" in line]
    rows.sort(key=lambda row: (row[0], float(row[10])))
    with pytest.raises(InputError, match="sorted or reordered"):
        read(write_file("".join("\t".join(row) + "\n" for row in rows) + "Search has CONVERGED!\n"))
