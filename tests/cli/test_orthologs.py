import re

import pytest

import domsieve
from domsieve.formats.fasta import write_fasta
from tests.orthology.helpers import ORTHOLOGS

ALIGNMENTS, HITS = ORTHOLOGS / "alignments.sto", ORTHOLOGS / "hits.tsv"
GENE_TREE, PLANTS = ORTHOLOGS / "plant_genes.nwk", ORTHOLOGS / "plant_species.tsv"
PROTEOMES = sorted(ORTHOLOGS.glob("*.faa"))
TRUTH = {tuple(line.split()) for line in (ORTHOLOGS / "truth.tsv").read_text().splitlines()[1:]}


def repeat_option(option, values):
    return [word for value in values for word in (option, value)]


def get_ortholog_pairs(result):
    assert result.status == 0, result.stderr
    pairs = result.table("pairs").query("relation == 'ortholog'")
    return set(zip(pairs["protein_a"], pairs["protein_b"], strict=True))


def test_orthologs_makes_fewer_errors_from_alignments_than_hits(run_cli):
    trees, best = run_cli("orthologs", ALIGNMENTS, plots=True), run_cli("orthologs", HITS, out="best", plots=True)
    assert (
        " ".join(trees.table("pairs"))
        == "protein_a protein_b species_a species_b relation method family type consistency"
    )
    assert len(get_ortholog_pairs(trees) ^ TRUTH) < len(get_ortholog_pairs(best) ^ TRUTH) / 2
    assert set(best.files) == {"pairs.tsv", "proteins.tsv", "summary.tsv", "species.png", "figures.pdf"}
    assert {"gene_trees.nhx", "species_tree.nwk", "families.tsv", "family_01_F01.png"} < set(trees.files)
    assert set(run_cli("orthologs", HITS).files) == {"pairs.tsv", "proteins.tsv", "summary.tsv"}


def test_orthologs_reproduces_pairs_from_its_gene_trees(run_cli):
    built = run_cli("orthologs", ALIGNMENTS, out="built")
    again = run_cli("orthologs", built.out / "gene_trees.nhx", "--species", built.out / "proteins.tsv")
    assert again.files["pairs.tsv"] == built.files["pairs.tsv"]


def test_orthologs_ignores_threads_and_species_source(run_cli, monkeypatch):
    monkeypatch.setattr("domsieve.orthology.inference._MIN_TREES_PER_PROCESS", 1)
    one = run_cli("orthologs", ALIGNMENTS, "--threads", 1, out="one")
    assert (
        one.files
        == run_cli("orthologs", ALIGNMENTS, "--threads", 2, *repeat_option("--species", PROTEOMES[::-1])).files
    )


def test_orthologs_handles_identifiers_shared_by_all_genomes(run_cli, tmp_path):
    """g1 is in every genome, sometimes in one family and sometimes not; each has an isoform too."""
    files, original, genes = [], {}, ["protein\tgene\tgenome"]
    for path in PROTEOMES:
        proteins, genome = domsieve.read_proteins(path), f"{path.stem} tree"
        records = {f"g{number}": sequence for number, sequence in enumerate(proteins.sequences, 1)}
        original |= {(genome, new): old for new, old in zip(records, proteins.names, strict=True)}
        files.append(tmp_path / f"{genome}.faa")
        write_fasta((records | {"g0": records["g1"][:-15]}).items(), files[-1])
        genes += [f"{name}\tfirst\t{genome}" for name in ("g0", "g1")]
    (tmp_path / "genes.tsv").write_text("\n".join(genes))
    hits = run_cli("search", *files, out="search").out / "hits.tsv"
    clusters = run_cli("cluster", hits, out="cluster").out / "clusters.tsv"
    aligned = run_cli("align", *files, "--clusters", clusters, out="align").out / "alignments.sto"
    assert re.search(r"\nalder_tree\|g1 ", aligned.read_text())

    for inputs, plain in ((aligned, ALIGNMENTS), (hits, HITS)):
        expected = get_ortholog_pairs(run_cli("orthologs", plain))
        for species in ([], files, [clusters]):
            result = run_cli(
                "orthologs", inputs, "--genes", tmp_path / "genes.tsv", *repeat_option("--species", species)
            )
            rows = result.table("pairs").query("relation == 'ortholog'").itertuples()
            assert {(original[r.species_a, r.protein_a], original[r.species_b, r.protein_b]) for r in rows} == expected
            assert set(result.table("proteins").query("protein == 'g0'")["representative"]) == {"g1"}


def test_orthologs_disambiguates_rows_by_sequence(run_cli, write_file):
    oak, elm = (
        write_file(">p\nMKWVCHEFYL\n>WP_1\nMRWACNDFHL\n", "oak.faa"),
        write_file(">p\nMKWVCHEFY\n>WP_1\nMRWACNDFHL\n", "elm.faa"),
    )
    alignment = write_file(">p\nMKWVCHEFYL\n>p\nMKWVCHEFY-\n>WP_1\nMRWACNDFHL\n")
    assert get_ortholog_pairs(run_cli("orthologs", alignment, *repeat_option("--species", [oak, elm]))) == {
        ("p", "p"),
        ("WP_1", "WP_1"),
    }


def test_orthologs_matches_renamed_genomes(run_cli, write_file):
    rows = ["oak1 oak1 90 A A", "p p 90 A B", "p p 90 B A", "elm1 elm1 90 B B"]
    hits = write_file("\n".join(["query target score query_genome target_genome", *rows]).replace(" ", "\t"))
    table = write_file("Species;Protein ID\r\nQuercus;oak1\r\nQuercus;p\r\nUlmus;p\r\nUlmus;elm1\r\n", "species.csv")
    pairs = run_cli("orthologs", hits, "--species", table).table("pairs")
    assert pairs.iloc[:, :4].to_numpy().tolist() == [["p", "p", "Quercus", "Ulmus"]]


def test_orthologs_merges_table_and_proteome_records(run_cli, write_file):
    sources = [
        write_file(">a gene:g\nMKW\n", "oak.faa"),
        write_file(">b\nMKW\n", "elm.faa"),
        write_file("a\toak\nb\telm\n", "s.tsv"),
    ]
    result = run_cli("orthologs", write_file("(a,b);"), *repeat_option("--species", sources))
    assert result.table("proteins")["protein"].tolist() == ["b", "a"]


def test_orthologs_accepts_single_leaf_tree(run_cli, write_file):
    result = run_cli(
        "orthologs", write_file("Rice-2a:0.0;\n(Maize-1,Wheat-1);\nRice-2b;\n", "t.nwk"), "--species", PLANTS
    )
    assert get_ortholog_pairs(result) == {("Maize-1", "Wheat-1")}
    assert result.summary["families without a tree: fewer than two genes"] == "2: t_1, t_3"


def test_orthologs_accepts_single_sequence_alignment(run_cli, write_file):
    files = write_file(">Rice-2a\nMKWH\n", "one.fa"), write_file(">Maize-1\nMKWH\n>Wheat-1\nMKWH\n", "two.fa")
    result = run_cli("orthologs", *files, "--species", PLANTS)
    assert get_ortholog_pairs(result) == {("Maize-1", "Wheat-1")}
    assert result.summary["families without a tree: fewer than two genes"] == "1: one"


def test_orthologs_reports_protein_of_unknown_species(run_cli, write_file):
    table = write_file(PLANTS.read_text().replace("Rice-2b\tRice\n", ""))
    result = run_cli("orthologs", GENE_TREE, "--species", table)
    assert result.summary["proteins of unknown species, left out"] == "1: Rice-2b"
    assert result.summary["duplications"] == "1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "There is no input"),
        ([GENE_TREE, "--species", PLANTS, "--min-support", 70], "no support values"),
        ([GENE_TREE], "does not say which species"),
        ([GENE_TREE, ALIGNMENTS], "holds alignments, but .* holds trees"),
        ([ALIGNMENTS, "--species", PLANTS], "Only 0 of the 86 proteins of the input"),
        ([HITS, "--species-tree", ORTHOLOGS / "species.nwk"], "Hits give no gene trees"),
        ([ALIGNMENTS, "--species-tree", ORTHOLOGS / "plant_species.nwk"], "lacks 4 of the 4 species"),
        ([GENE_TREE, "--species", PLANTS, "--reroot", "--keep-root"], "--reroot and --keep-root exclude"),
        ([PROTEOMES[0], "--species", PROTEOMES[0]], "not aligned"),
    ],
)
def test_orthologs_rejects_invalid_input(run_cli, arguments, message):
    result = run_cli("orthologs", *arguments)
    assert result.status == 2
    assert re.search(message, result.stderr)
    assert not result.out.exists()


def test_orthologs_reads_species_from_nhx(run_cli, write_file):
    genes = write_file("((a[&&NHX:S=oak],b[&&NHX:S=oak]),c[&&NHX:S=elm]);")
    pairs = run_cli("orthologs", genes, "--species-tree", write_file("((oak,x),(elm,x));", "species")).table("pairs")
    assert pairs["relation"].tolist() == ["ortholog", "ortholog", "paralog"]
    assert (
        "several leaves are named oak"
        in run_cli("orthologs", genes, "--species-tree", write_file("(oak,(elm,oak));", "s")).stderr
    )


def test_orthologs_keeps_isoforms_and_shared_identifiers_through_pipeline(run_cli, write_file):
    whole = "MKWVCHEFYLDRNGSTAPQI" * 3
    proteomes = [
        write_file(f">WP_1 pep gene:g\n{whole}\n>{species}_short pep gene:g\n{whole[:40]}\n", f"{species}.faa")
        for species in ("elm", "oak")
    ]
    clusters = write_file("protein\tcluster\nWP_1\tF\nelm_short\tF\noak_short\tF\n", "clusters.tsv")
    alignments = run_cli("align", *proteomes, "--clusters", clusters, out="align").out / "alignments.sto"
    for inputs in (alignments, run_cli("search", *proteomes, out="search").out / "hits.tsv"):
        pairs = run_cli("orthologs", inputs).table("pairs")
        assert pairs[["protein_a", "protein_b", "type"]].to_numpy().tolist() == [["WP_1", "WP_1", "one-to-one"]]
    assert run_cli("arcs", alignments, "--reference", "WP_1", out="arcs").table("columns")["position"].iloc[-1] == "60"


def test_orthologs_answers_for_protein_in_no_family(run_cli):
    result = run_cli("orthologs", ALIGNMENTS, "--show", "alder_f5", "--show", "hazel_f5c")
    assert re.search("close to alder_f5.* is in no family", result.summary["warning"])
    assert "alder_f5a" in result.table("selected_orthologs")["ortholog"].tolist()


def test_orthologs_carries_products_from_fasta_through_align(run_cli, write_file):
    proteomes = [write_file(f">{name}1 {name} kinase [{name}]\nMKWVCHEFYL\n", f"{name}.faa") for name in ("elm", "oak")]
    clusters = write_file("protein\tcluster\nelm1\tF\noak1\tF\n", "clusters.tsv")
    alignments = run_cli("align", *proteomes, "--clusters", clusters, out="align").out / "alignments.sto"
    pairs = run_cli("orthologs", alignments).table("pairs")
    assert pairs[["product_a", "product_b"]].to_numpy().tolist() == [["elm kinase", "oak kinase"]]
