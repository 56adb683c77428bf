import pytest

from domsieve import InputError, read_assignments
from domsieve.core.assignments import Occurrences


@pytest.mark.parametrize(
    "text",
    [
        "genome,protein,KO,full_evalue\na,p,PF00001,0.5\na,q,PF00002,1e-9\n",
        "species,family,protein,pfam,evalue\na,Felidae,p,PF00001,0.5\na,Felidae,q,PF00002,1e-9\n",
        "genome,domain,pfam_acc,c-Evalue,i-Evalue\na,Kinase,PF00001,1,0.5\na,SH2,PF00002,1,1e-9\n",
        "# by genome, protein, family, evalue\nfamily,genome,protein,E\nPF00001,a,p,0.5\nPF00002,a,q,1e-9\n",
        "genome,protein,family,evalue\na,p,PF00001,0.5\na,r,-,\na,s,,\na,q,PF00002,1e-9\n",
    ],
)
def test_read_assignments_matches_column_headings(write_file, text):
    rows = read_assignments(write_file(text)).to_frame()[["genome", "family", "evalue"]]
    assert rows.to_numpy().tolist() == [["a", "PF00001", 0.5], ["a", "PF00002", 1e-9]]


def test_read_assignments_ignores_placeholder_genes(write_file):
    assert Occurrences.from_assignments(
        read_assignments(write_file("protein,gene,family\np,-,f\nq,-,f\n"))
    ).copies.tolist() == [2]


def test_read_assignments_rejects_table_without_family(write_file):
    with pytest.raises(InputError, match="no column is named as the family"):
        read_assignments(write_file("genome,protein,thing,evalue\na,p,x,1\n"))


@pytest.mark.parametrize(("cells", "expected"), [("NA,NA", ("x",)), ("#N/A,#N/A", ("x",)), ("NA,1e-9", ("NA", "x"))])
def test_read_assignments_skips_missing_families(write_file, cells, expected):
    assert read_assignments(write_file(f"genome,protein,family,evalue\na,p,x,1e-9\na,q,{cells}\n")).families == expected


@pytest.mark.parametrize("separator", [",", "; ", "|"])
def test_read_assignments_splits_accession_lists(write_file, separator):
    path = write_file(f"genome\tprotein\tfamily\na\tp\tK00001{separator}K00002\na\tq\t2,3-dioxygenase\n")
    rows = read_assignments(path).to_frame()[["protein", "family"]].to_numpy().tolist()
    assert sorted(rows) == [["p", "K00001"], ["p", "K00002"], ["q", "2,3-dioxygenase"]]
