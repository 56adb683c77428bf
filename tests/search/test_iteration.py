import shutil
import subprocess

import pytest

from domsieve import (
    InputError,
    Proteins,
    read_alignments,
    read_hits,
    read_proteins,
    search_proteins,
    search_with_profiles,
)
from domsieve.formats.fasta import write_fasta
from tests.helpers import TEST_DATA

CLASSIFIED, RELATIVES = (TEST_DATA / "retrieval" / name for name in ("classified.fa", "relatives.fa"))


def skip_without(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


ENGINES = ["jackhmmer", pytest.param("psiblast", marks=skip_without("psiblast"))]


def run_search(engine, names=("d1a1",), **options):
    gold = read_proteins(CLASSIFIED)
    known = dict(zip(gold.names, gold.sequences, strict=True))
    queries = Proteins.from_sequences({name: known.get(name, "MKWWHHCCPPGGNNDDEEYYFF") for name in names})
    return queries, search_with_profiles(
        queries, gold, profile_database=read_proteins(RELATIVES), engine=engine, **options
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_search_with_profiles_finds_remote_homologs(engine):
    queries, result = run_search(engine, ["d1a1", "orphan"])
    assert set(result.hits.to_frame()["target"]) == {f"d1{member}{family}" for member in "abc" for family in "12"}
    assert set(search_proteins(queries, read_proteins(CLASSIFIED)).to_frame()["target"]) < set(
        result.hits.to_frame()["target"]
    )

    (alignment,) = result.alignments
    relatives = read_proteins(RELATIVES)
    assert sorted(alignment.identifiers) == ["d1a1", *(f"relative_1_{number}" for number in range(6))]
    for row, name in enumerate(alignment.identifiers[1:], start=1):
        # The simulation has no indels, so each residue belongs under its own position.
        whole = relatives.sequences[relatives.names.index(name)]
        assert sum(a == b for a, b in zip(alignment.get_row(row), whole, strict=True)) > 60


@pytest.mark.parametrize("engine", ENGINES)
def test_search_with_profiles_uses_query_alone_without_included_hits(engine):
    _, result = run_search(engine, inclusion_evalue=1e-150)
    assert (result.alignments, result.hits.to_frame()["target"][0]) == ([], "d1a1")


@skip_without("jackhmmer")
def test_search_with_profiles_matches_jackhmmer_executable(tmp_path):
    queries, result = run_search("jackhmmer", rounds=1)
    write_fasta([("d1a1", queries.sequences[0])], tmp_path / "query")
    # The checkpoint of round 2 is the profile made from the hits of round 1.
    jackhmmer = f"jackhmmer -N 2 --incE 0.002 --incdomE 0.002 --chkhmm round query {RELATIVES}"
    for command in (jackhmmer, f"hmmsearch -E 0.001 --tblout hits round-2.hmm {CLASSIFIED}"):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    actual, expected = (
        hits.to_frame().set_index("target")["score"] for hits in (result.hits, read_hits(tmp_path / "hits"))
    )
    assert actual.to_dict() == pytest.approx(expected.to_dict(), abs=0.2)


@skip_without("psiblast")
@pytest.mark.parametrize("composition", [True, False])
def test_search_with_profiles_matches_psiblast_next_round(tmp_path, composition):
    queries, _ = run_search("psiblast")
    options = {"engine": "psiblast", "rounds": 1, "composition_stats": composition}
    actual = search_with_profiles(queries, read_proteins(RELATIVES), **options).hits.to_frame()
    write_fasta([("d1a1", queries.sequences[0])], tmp_path / "query")
    psiblast = f"psiblast -query query -db db -num_iterations 2 -comp_based_stats {composition:d} -outfmt 7 -out hits"
    for command in (f"makeblastdb -in {RELATIVES} -dbtype prot -out db", psiblast):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    expected = read_hits(tmp_path / "hits", round=2).to_frame().query("evalue <= 0.001")
    assert actual.set_index("target")["score"].to_dict() == pytest.approx(
        expected.set_index("target")["score"].to_dict(), abs=1
    )


def test_search_command_writes_input_for_arcs_and_rocn(run_cli):
    result = run_cli(
        "search", CLASSIFIED, "--engine", "jackhmmer", "--profile-database", RELATIVES, "--write-alignments"
    )
    assert len(read_alignments(result.out / "alignments.sto")) >= 50
    scores = run_cli(
        "rocn", result.out / "hits.tsv", TEST_DATA / "retrieval/blastp.tsv", "--truth", CLASSIFIED, out="rocn"
    )
    assert "hits (0." in scores.summary["verdict"].partition("is better than")[0]


def test_search_with_profiles_qualifies_shared_identifiers(write_file):
    whole = read_proteins(CLASSIFIED).sequences[0]
    files = {"x": write_file(f">p\n{whole}\n>q\n{whole[2:]}\n", "x"), "y": write_file(f">p\n{whole[4:]}\n", "y")}
    result = search_with_profiles(read_proteins(files), rounds=1).alignments
    assert [alignment.name for alignment in result] == ["p@x", "p@y", "q"]
    assert sorted(result[0].identifiers) == ["p@x", "p@y", "q"]


def test_search_command_rejects_option_of_other_engine(run_cli):
    result = run_cli("search", CLASSIFIED, "--rounds", 5)
    assert (result.status, result.stderr) == (2, "Error: --rounds needs --engine jackhmmer or psiblast.\n")


@skip_without("diamond")
def test_search_proteins_passes_sensitivity_to_diamond():
    gold = read_proteins(CLASSIFIED)
    fast, sensitive = (search_proteins(gold, engine="diamond", sensitivity=mode) for mode in ("fast", "very-sensitive"))
    assert len(fast) < len(sensitive)


def test_search_with_profiles_rejects_long_query():
    with pytest.raises(InputError, match="30,000 residues"):
        search_with_profiles(Proteins.from_sequences({"titin": "MKV" * 10_000}))
