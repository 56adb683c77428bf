import gzip

import pyhmmer
import pytest
from biotite.sequence.io.gff import GFFFile

import domsieve
from tests.helpers import TEST_DATA

PROTEOMES = sorted((TEST_DATA / "assign").glob("*.faa"))
PROFILES = TEST_DATA / "assign/profiles.hmm.gz"
DESCRIPTION = '"Kinase"; 50%, a=b & é'


@pytest.fixture
def curated_profiles(tmp_path):
    """The test library with gathering thresholds and descriptions."""
    path = tmp_path / "curated.hmm"
    with gzip.open(PROFILES) as source, pyhmmer.plan7.HMMFile(source) as profiles, path.open("wb") as file:
        for profile in profiles:
            profile.cutoffs.gathering, profile.description = (25.0, 25.0), DESCRIPTION
            profile.write(file)
    return path


def test_annotate_equals_assign_followed_by_flag(run_cli, curated_profiles, write_file):
    clans = write_file(
        "".join(
            f"# STOCKHOLM 1.0\n#=GF ID {name}\n#=GF AC {name}\n#=GF CL CL0001\n//\n"
            for name in ("core_1", "cousin_of_core_1")
        )
    )
    options = ["--profiles", curated_profiles, "--family-info", clans]
    annotated = run_cli("annotate", *PROTEOMES, *options, out="annotated")
    hits = run_cli("assign", *PROTEOMES, "--profiles", curated_profiles, "--decoys", out="hits")
    proteomes = [f"--proteomes={path}" for path in PROTEOMES]
    flagged = run_cli("flag", hits.out / "assignments.tsv", "--decoys", hits.out / "decoys.tsv", *proteomes, *options)
    assert annotated.status == 0, annotated.stderr
    assert annotated.files | {"summary.tsv": b""} == hits.files | flagged.files | {"summary.tsv": b""}
    trusted = annotated.table("trusted")
    assert set(trusted["description"]) == {DESCRIPTION}
    assert set(zip(trusted["clan"], trusted["family"] == "core_1", strict=True)) == {("CL0001", True), ("", False)}


@pytest.mark.parametrize("genome_count", [1, 2, 6])
def test_annotate_keeps_every_curated_domain_and_opens_with_the_result(run_cli, curated_profiles, genome_count):
    result = run_cli("annotate", *PROTEOMES[:genome_count], "--profiles", curated_profiles, plots=genome_count < 3)
    expected = result.table("assignments").query("curated == 'yes' and overlapped == 'no'")
    actual = result.table("trusted").query("curated == 'yes'")
    assert actual[["protein", "family"]].to_numpy().tolist() == expected[["protein", "family"]].to_numpy().tolist()
    assert result.stdout.startswith(f"result: {len(expected)} domains pass curated thresholds. domsieve adds")
    assert (result.out / "result.txt").read_text() == result.summary["result"] + "\n"
    assert len(result.table("architectures")) == len(domsieve.read_proteins(PROTEOMES[:genome_count]))


def test_annotate_writes_gff3_that_biotite_reads(run_cli, curated_profiles, write_file):
    proteome = write_file(PROTEOMES[0].read_text().replace(">alder", ">a;l%d#é"), "a=b;c.faa")
    result = run_cli("annotate", proteome, "--profiles", curated_profiles)
    features = [
        (row.seqid, row.start, row.end, row.score, *(row.attributes[tag] for tag in ("genome", "family", "Note")))
        for row in GFFFile.read(result.out / "domains.gff3")
    ]
    trusted = result.table("trusted").astype({"start": int, "end": int, "evalue": float})
    columns = ["protein", "start", "end", "evalue", "genome", "family", "description"]
    assert features == list(trusted[columns].itertuples(index=False, name=None)) != []


def test_annotate_writes_counts_and_itol_datasets_for_the_labelled_tree(run_cli):
    result = run_cli("annotate", *PROTEOMES, "--profiles", PROFILES, "--tree", TEST_DATA / "simulated_tree.nwk")
    assert ["oak", "lost_in_oak", "lost_in_oak", "loss"] in result.table("events").to_numpy().tolist()
    (tree,) = domsieve.read_trees(result.out / "labelled.nwk")
    assert list(tree.names) == result.table("branches")["node"].tolist()
    assert run_cli("tree", result.out / "counts.tsv", out="tree").summary["genomes in the tree"] == "6"
    for name, extra_fields in (("domains", 0), ("families", 0), ("gains_losses", 2)):
        header, data = (result.out / f"itol/{name}.txt").read_text().split("\nDATA\n")
        settings = {key: values for key, *values in (line.split("\t") for line in header.splitlines())}
        rows = {node: values for node, *values in (line.split("\t") for line in data.splitlines())}
        assert "oak" in rows.keys() <= set(tree.names)
        assert {len(values) for values in rows.values()} == {len(settings["FIELD_LABELS"]) + extra_fields}
    assert rows["oak"][2:] == result.table("branches").set_index("node").loc["oak", ["gains", "losses"]].tolist()


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("--tree", "(alder,birch,elm);", "The tree lacks"),
        ("--family-info", "# STOCKHOLM 1.0\n#=GF ID x\n#=GF AC PF00001.1\n#=GF CL CL0001\n//\n", "has none of"),
    ],
)
def test_annotate_rejects_unmatched_input_before_the_search(run_cli, write_file, monkeypatch, option, content, message):
    monkeypatch.delattr("domsieve.annotation.pipeline.iter_domain_hits")
    result = run_cli("annotate", *PROTEOMES, "--profiles", PROFILES, option, write_file(content))
    assert (result.status, message in result.stderr) == (2, True)


def test_annotate_counts_zeros_for_a_genome_without_hits(run_cli, write_file):
    blank = write_file(">p\nMPPPPPPPPPPPPPPPPPP\n", "blank.faa")
    assert set(run_cli("annotate", PROTEOMES[0], blank, "--profiles", PROFILES).table("counts")["blank"]) == {"0"}
    assert "matches any protein" in run_cli("annotate", blank, "--profiles", PROFILES).stderr


@pytest.mark.filterwarnings("error")
def test_flag_writes_empty_tables_if_nothing_is_trusted(run_cli, write_file):
    hits = write_file("genome,protein,family,evalue,start,end\na,p,x,0.9,1,30\nb,p,y,0.8,1,30\n")
    result = run_cli("flag", hits, plots=True)
    assert result.summary["result"] == "0 domains pass an E-value cutoff of 0.0001. domsieve adds none."
    assert [len(result.table(name)) for name in ("rejected", "architectures", "counts", "events")] == [2, 0, 0, 0]
    assert result.files["domains.gff3"] == b"##gff-version 3\n"


def test_annotate_finds_known_architectures_in_a_real_genome(run_cli, shared_data):
    library = shared_data / "genomes/pfam_library"
    proteome = shared_data / "genomes/proteomes/faa/Mycoplasmoides_genitalium.faa.gz"
    options = ["--profiles", library / "Pfam35_450.h3m.gz", "--family-info", library / "Pfam-A.hmm.dat.gz"]
    result = run_cli("annotate", proteome, *options)
    assert " domains pass Pfam's thresholds. " in result.summary["result"]
    assert (result.table("trusted")["description"] != "").all()
    architectures = result.table("architectures").set_index("product")["architecture"]
    assert architectures["DNA topoisomerase (ATP-hydrolyzing) subunit A"] == "DNA_topoisoIV" + "~DNA_gyraseA_C" * 6
    assert architectures["phospho-sugar mutase"] == "PGM_PMM_II~PGM_PMM_III~PGM_PMM_IV"
