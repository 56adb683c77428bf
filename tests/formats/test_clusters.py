import pytest

from domsieve import InputError, read_clustering
from tests.clustering.helpers import make_partition, to_partition

CONTENT_BY_FORMAT = {
    "domsieve": "protein\tcluster\tgenome\na\tF1\t\nb\tF1\t\nc\tF1\t\nd\tF2\t\ne\tF2\t\nf\tF3\t\n",
    "spreadsheet": "My families\n\nFamily;Gene ID\r\nx;a\r\nx;b\r\nx;c\r\ny;d\r\ny;e\r\nz;f\r\n",
    "no header": "a\t1\nb\t1\nc\t1\nd\t2\ne\t2\nf\t3\n",
    "MCL": "a\tb\tc\nd\te\nf\n",
    "MCL, smallest first": "f\nd\te\na\tb\tc\n",
    "MMseqs2": "a\ta\na\tb\na\tc\nd\td\nd\te\nf\tf\n",
    "CD-HIT": ">Cluster 0\n0\t9aa, >a... *\n1\t8aa, >b... at 90.00%\n2\t8aa, >c... at 1:8:1:8/90.00%\n"
    ">Cluster 1\n0\t9aa, >d... *\n1\t8aa, >e... at 90.00%\n>Cluster 2\n0\t9aa, >f... *\n",
    "Orthogroups.tsv": "Orthogroup\tx\ty\nOG0000000\ta, b\tc\nOG0000001\t\td, e\nOG0000002\tf\t\n",
    "old Orthogroups.csv": "\tx\ty\nOG0000000\ta, b\tc\nOG0000001\t\td, e\nOG0000002\tf\t\n",
    "N0.tsv": "HOG\tOG\tGene Tree Parent Clade\tx\n"
    "N0.HOG0\tOG0\tn1\ta, b, c\nN0.HOG1\tOG0\tn2\td, e\nN0.HOG2\tOG1\t-\tf\n",
    "Roary": '"Gene","Non-unique Gene name","Annotation","x","y"\n'
    '"gyrA","","gyrase","a\tb","c"\n"group_1","","","","d\te"\n"group_2","","","f",""\n',
    "Panaroo": "Gene,Non-unique Gene name,Annotation,x,y\ngyrA,,gyrase,a;b,c\ngroup_1,,,,d;e\ngroup_2,,,f,\n",
    "Orthogroups.txt": "OG0000000: a b c\nOG0000001: d e\nOG0000002: f\n",
}


@pytest.mark.parametrize("content", CONTENT_BY_FORMAT.values(), ids=CONTENT_BY_FORMAT)
def test_read_clustering_detects_every_format(write_file, content):
    rows = read_clustering(write_file(content)).to_frame()
    assert to_partition(rows["cluster"], rows["protein"]) == make_partition("a b c", "d e", "f")


def test_read_clustering_reads_orthofinder_columns_as_genomes(write_file):
    assert read_clustering(write_file(CONTENT_BY_FORMAT["Orthogroups.tsv"])).to_frame()["genome"].tolist() == list(
        "xxyyyx"
    )


@pytest.mark.parametrize("names", [("WP_1.1", "WP_2.1"), ("7001", "7002")])
def test_read_clustering_accepts_ids_shared_by_genomes(write_file, names):
    lines = [f"OG{group}" + f"\t{name}" * 3 for group, name in enumerate(names)]
    rows = read_clustering(write_file("\n".join(["Orthogroup\tx\ty\tz", *lines]))).to_frame()
    assert rows[["protein", "genome"]].to_numpy().tolist() == [[name, genome] for name in names for genome in "xyz"]


@pytest.mark.parametrize(
    ("genomes", "proteins"),
    [("GO Sum start", "a b c"), ("x y z", "a 7001 7002"), ("x y z", "a;size=2 b c")],
    ids=["named like annotations", "some numbered", "a semicolon"],
)
def test_read_clustering_keeps_unusual_orthofinder_names(write_file, genomes, proteins):
    text = f"Orthogroup {genomes}\nOG0 {proteins}\n".replace(" ", "\t")
    rows = read_clustering(write_file(text)).to_frame()
    assert dict(zip(rows["genome"], rows["protein"], strict=True)) == dict(
        zip(genomes.split(), proteins.split(), strict=True)
    )


def test_read_clustering_accepts_numeric_ids(write_file):
    assert len(read_clustering(write_file("Orthogroup\tx\ty\nOG0\t1, 2\t3\nOG1\t4, 5\t6\nOG2\t7\t8\n"))) == 8


def test_read_clustering_requires_format_for_ambiguous_columns(write_file):
    with pytest.raises(InputError, match="set `format`"):
        read_clustering(write_file("a\tb\nc\td\n"))
    assert len(read_clustering(write_file("a\tb\nc\td\n"), format="mcl")) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no clusters"),
        ("protein\tcluster\n", "no clusters"),
        ("cluster\tgenome\nF1\tx\nF2\tx\n", "must name two columns"),
        ("a\tF1\tx\nb\tF1\tx\n", "F1, x more than once"),
        (">a\nMKV\n", "not a clustering"),
        ("a\tb\t1e-9\nb\tc\t1e-8\n", "not a clustering"),
        (">Cluster 0\n0\t9aa, >a... *\n1\t9aa, >a... *\n", "-d 0"),
        (">Cluster 0\n0\t9aa, >a... *\n1\t9a", "line 3"),
        ("Orthogroup\tx\tTotal\nOG0\t2\t2\n", "counts, not its proteins"),
    ],
)
def test_read_clustering_rejects_invalid_files(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_clustering(write_file(content))


def test_read_clustering_skips_failed_lookups(write_file):
    assert read_clustering(write_file("protein,cluster\np,c\nq,#N/A\nr,#N/A\n")).rows["protein"].to_pylist() == ["p"]


def test_read_clustering_rejects_counts_without_total_column(write_file):
    with pytest.raises(InputError, match="counts, not its proteins"):
        read_clustering(write_file("Orthogroup\ta\tb\nOG1\t2\t1\nOG2\t1\t0\nOG3\t1\t1\n"))


def test_read_clustering_keeps_extensions_that_distinguish_genomes(write_file):
    rows = read_clustering(write_file("Orthogroup\ta.faa\ta.pep\tb.faa\nOG1\tp\tp\tq\n")).rows
    assert sorted(rows["genome"].to_pylist()) == ["a.faa", "a.pep", "b"]
