import pytest

from domsieve import read_trees
from tests.helpers import AWKWARD_NAMES, TEST_DATA


def test_tree_writes_trees_figure_and_distances(run_cli):
    result = run_cli("tree", TEST_DATA / "example.tsv.gz", "--write-distances", plots=True)
    assert set(result.files) == {
        "tree.nwk",
        "normalised.nwk",
        "tree.png",
        "figures.pdf",
        "distances.tsv",
        "summary.tsv",
    }
    (normalised,) = read_trees(result.out / "normalised.nwk")
    assert normalised.depths[normalised.leaves] == pytest.approx([1] * 24)
    distances = result.table("distances").set_index("genome").astype(float)
    assert distances["Escherichia_coli"].nsmallest(2).index.tolist() == ["Escherichia_coli", "Salmonella_enterica"]
    assert "genomes in the tree: 24" in result.stdout


def test_tree_takes_genome_names_from_manifest(run_cli, write_file):
    manifest = "".join(f"{name}\t{TEST_DATA}/hmmsearch/oak.domtblout\r\n" for name in AWKWARD_NAMES)
    result = run_cli("tree", "--manifest", write_file(manifest), "--outgroup", "a;b'c")
    (tree,) = read_trees(result.out / "tree.nwk")
    assert (tree.leaf_names[0], sorted(tree.leaf_names)) == ("a;b'c", sorted(AWKWARD_NAMES))


def test_tree_bootstrap_depends_only_on_seed(run_cli):
    def run_bootstrap(seed):
        return run_cli("tree", TEST_DATA / "example.tsv.gz", "--bootstrap", 5, "--seed", seed).files["tree.nwk"]

    assert run_bootstrap(1) == run_bootstrap(1) != run_bootstrap(2)


def test_tree_fits_user_tree_as_flag_does(run_cli, write_file):
    inputs = sorted((TEST_DATA / "hmmsearch").glob("*.domtblout"))
    options = ("--tree", write_file("((oak:1,(birch:1,elm:1):2):1,(pine:1,spruce:2):1);"), "--skip-missing")
    fitted = run_cli("tree", *inputs, *options)
    assert fitted.files["tree.nwk"] == run_cli("flag", *inputs, *options).files["tree.nwk"]
    (tree,) = read_trees(fitted.out / "tree.nwk")
    depths = dict(zip(tree.leaf_names, tree.depths[tree.leaves], strict=True))
    assert depths == {"oak": 2, "birch": 4, "pine": 2, "spruce": 3}
    assert "genomes left out: not in the tree: 2: alder, hazel" in fitted.stdout
