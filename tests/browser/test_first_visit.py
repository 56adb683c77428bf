"""A biologist's first visit, in order: each test works on the history that those before it left."""

import re

import pytest
from playwright.sync_api import expect

from scripts.local_galaxy.paths import WORKFLOWS
from tests.browser.visitor import Collection
from tests.helpers import ROOT, TEST_DATA

GENOMES = {
    "alder": "aulne glutineux",
    "birch": "björk",
    "hazel": "hazel",
    "oak": "chêne vert",
    "pine": "Scots pine",
    "spruce": "épicéa",
}
PROTEOMES = "Forêt proteomes"
PROFILES = "my profiles.hmm"


def select_collection(name):
    return {"given|kind": "In a collection", "given|inputs": name}


def compile_row_pattern(*cells):
    return re.compile(r"\s*".join(cells))


def test_upload(visitor):
    visitor.upload_collection(
        PROTEOMES, {f"{name}.faa": TEST_DATA / "assign" / f"{genome}.faa" for genome, name in GENOMES.items()}
    )
    expect(visitor.wait_for(PROTEOMES)).to_contain_text("a list with 6 fasta datasets")
    visitor.upload({f"{PROFILES}.gz": TEST_DATA / "assign" / "profiles.hmm.gz"})


def test_the_first_workflow_and_its_report(visitor):
    path = ROOT / "workflows" / "trusted-domains" / "trusted-domains.ga"
    report = visitor.run_workflow(path, {"Proteomes": PROTEOMES, "Profiles": PROFILES})
    expect(report.get_by_role("heading", name="Which domain hits to trust")).to_be_visible()
    expect(report).to_contain_text(compile_row_pattern("björk", "birch_weak_faint_in_birch", "faint_in_birch"))
    expect(report).to_contain_text(compile_row_pattern("chêne vert", "lost_in_oak"))
    visitor.save_screenshot("report")
    figures = report.locator("img[src*=dataset]")
    expect(figures).to_have_count(path.read_text(encoding="utf-8").count("history_dataset_as_image"))
    for figure in figures.all():
        expect(figure).not_to_have_js_property("naturalWidth", 0)


def test_assign(visitor):
    visitor.run_tool("Assign domains", {"proteome": Collection(PROTEOMES), "library|profiles": PROFILES})
    expect(visitor.wait_for("Domain hits (")).to_contain_text("a list with 6 tabular datasets")


def test_tree(visitor):
    visitor.run_tool("Build a genome tree", select_collection("Domain hits ("))
    expect(visitor.view_dataset("Summary of the genome tree (")).to_contain_text(
        compile_row_pattern("genomes in the tree", "6")
    )


def test_flag(visitor):
    visitor.run_tool("Flag isolated hits", select_collection("Domain hits ("))
    expect(visitor.view_dataset("Flagged hits (")).to_contain_text(
        compile_row_pattern("aulne glutineux", "alder_weak_planted_weak")
    )


def test_audit(visitor):
    visitor.run_tool("Audit the flags", select_collection("Domain hits ("))
    expect(visitor.view_dataset("Tests of the flags (")).to_contain_text(compile_row_pattern("overlapped", "all", "1"))


def test_search(visitor):
    visitor.run_tool("Search proteins", select_collection(PROTEOMES))
    expect(visitor.view_dataset("Hits of the search")).to_contain_text(
        compile_row_pattern("aulne glutineux", "chêne vert")
    )


def test_cluster(visitor):
    visitor.run_tool("Cluster proteins", {})
    expect(visitor.view_dataset("Proteins and their clusters")).to_contain_text(
        compile_row_pattern("spruce_core_1", r"F\d+", "épicéa")
    )


def test_align(visitor):
    visitor.run_tool("Align families", select_collection(PROTEOMES) | {"clusters": "Proteins and their clusters"})
    visitor.wait_for("Alignments of the families")


def test_arcs(visitor):
    visitor.run_tool("Find conserved motifs", {})
    expect(visitor.view_dataset("Peaks and their patterns")).to_contain_text(compile_row_pattern(r"F0?1", "1", r"\d+"))


def test_orthologs(visitor):
    visitor.run_tool("Find orthologues", {"given|inputs": ["Alignments of the families"]})
    expect(visitor.view_dataset("Pairs of orthologues")).to_contain_text(
        compile_row_pattern("björk", "chêne vert", "ortholog")
    )


def test_linkers(visitor):
    visitor.run_tool("Predict linkers and cut proteins", select_collection(PROTEOMES))
    expect(visitor.view_dataset("Summary of the linkers")).to_contain_text(compile_row_pattern("proteins", r"\d\d"))


def test_consistency_tells_two_clusterings_of_one_name_apart(visitor):
    visitor.run_tool("Cluster proteins", {"hits": "Hits of the search"})
    visitor.wait_for("Proteins and their clusters")
    fields = {"given|inputs": ["Proteins and their clusters"] * 2, "reference|domains": ["Trusted hits ("]}
    visitor.run_tool("Score clusterings", fields)
    scores = visitor.view_dataset("Scores of the clusterings (")
    expect(scores.get_by_role("cell", name=re.compile(r"^\d+: Proteins and their clusters"))).to_have_count(2)


def test_a_wrong_input_is_explained(visitor):
    visitor.run_tool("Find conserved motifs", select_collection(PROTEOMES))
    failure = visitor.view_dataset("Peaks and their patterns", state="error")
    failure.get_by_role("link", name="Error", exact=True).click()
    expect(failure).to_contain_text(re.compile("aulne glutineux.*Align them first", re.DOTALL))


def test_rocn_tells_two_runs_of_one_program_apart(visitor):
    visitor.upload({"protéines classées.fa": TEST_DATA / "retrieval" / "classified.fa"})
    for sensitivity in ("Fast", "Ultra-sensitive"):
        fields = {
            "given|inputs": ["protéines classées"],
            "program|engine": "DIAMOND (fastest)",
            "program|sensitivity": sensitivity,
        }
        visitor.run_tool("Search proteins", fields)
    visitor.wait_for("Hits of diamond, ultra-sensitive")
    visitor.run_tool("Compare search methods", {"given|inputs": ["Hits of diamond"] * 2, "truth": "protéines classées"})
    expect(visitor.view_dataset("Verdict and summary")).to_contain_text(
        re.compile(r"ultra-sensitive .* is better than Hits of diamond, fast")
    )


def test_fold_library(visitor):
    models = TEST_DATA / "structures" / "models"
    visitor.upload_collection(
        "Structures", {"cytochrome c.pdb.gz": models / "d1cih__.pdb.gz", "doigt à zinc.pdb": models / "1zaa1.pdb"}
    )
    visitor.run_tool("Build a fold library", select_collection("Structures"))
    expect(visitor.view_dataset("Templates of the library")).to_contain_text(compile_row_pattern("doigt.à.zinc", "31"))


def test_fold(visitor):
    visitor.upload({"protéines du chêne.faa": TEST_DATA / "folds" / "oak.faa"})
    visitor.run_tool("Recognise folds", {})
    expect(visitor.view_dataset("Best template of each query")).to_contain_text(
        compile_row_pattern("oak_cyc", r"[^\n]*?", "108", "1", "cytochrome")
    )


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.stem)
def test_the_workflows_run_form_opens(visitor, path):
    expect(visitor.open_workflow(path)).to_be_visible()
