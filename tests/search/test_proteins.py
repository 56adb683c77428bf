import shutil
import subprocess

import numpy as np
import pytest

import domsieve
from domsieve import EngineError, InputError, Proteins, search_proteins
from tests.clustering.helpers import EXAMPLE, PROTEOMES, get_partition, to_partition


def skip_without(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


parametrize_engines = pytest.mark.parametrize(
    "engine", ["phmmer", *(pytest.param(name, marks=skip_without(name)) for name in ("diamond", "blastp"))]
)


@parametrize_engines
def test_search_proteins_recovers_simulated_families(engine):
    truth = domsieve.read_clustering(EXAMPLE / "clusters.tsv").to_frame()
    result = domsieve.cluster_proteins(search_proteins(domsieve.read_proteins(PROTEOMES), engine=engine))
    assert get_partition(result) == to_partition(truth["cluster"], truth["protein"])
    assert sorted(result.suspects["protein"]) == ["alder_bar2", "birch_fusion", "oak_hel2"]


@parametrize_engines
def test_search_proteins_has_no_hit_cap_and_accepts_any_identifier(engine):
    rng = np.random.default_rng(1)
    sequence = "".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWY"), 60))
    database = Proteins.from_sequences({f"gi|{copy}|$x;'": sequence + "UOJBZX" for copy in range(510)}, "many")
    hits = search_proteins(Proteins.from_sequences({"-q": sequence}, "one"), database, engine=engine).to_frame()
    assert sorted(hits["target"]) == database.names
    shown = hits[["query", "identity", "qlen", "tlen", "query_genome", "target_genome"]].drop_duplicates()
    assert shown.to_numpy().tolist() == [["-q", 100, 60, 66, "one", "many"]]


@parametrize_engines
def test_search_proteins_returns_empty_hits(engine):
    one, other = (Proteins.from_sequences({text: text}) for text in ("MKVLAHEDNQ", "WCWPYFGGRS"))
    assert len(search_proteins(one, other, engine=engine)) == 0


@skip_without("diamond")
def test_search_proteins_accepts_dna_like_protein_with_diamond():
    proteins = Proteins.from_sequences({"p": "ACGTACGTGGCATTACGATCAGCATCAGGGCATTCAGA"})
    hits = search_proteins(proteins, engine="diamond").to_frame()
    assert hits[["identity", "qlen"]].to_numpy().tolist() == [[100, 38]]


def test_search_proteins_takes_genes_from_database(write_file):
    text = domsieve.read_proteins(PROTEOMES[0]).sequences[0]
    queries = domsieve.read_proteins({"x": write_file(f">a\n{text}\n", "queries")})
    database = domsieve.read_proteins({"x": write_file(f">a gene:G\n{text}\n>b gene:G\n{text}\n>c\n{text}\n", "all")})
    assert search_proteins(queries, database).genes.to_pylist() == ["G", "G", "c"]
    assert search_proteins(queries).genes is None


def test_search_proteins_rejects_conflicting_sequences():
    with pytest.raises(InputError, match="different sequences for p"):
        search_proteins(Proteins.from_sequences({"p": "MKV"}), Proteins.from_sequences({"p": "WCW"}))


@skip_without("phmmer")
def test_search_proteins_matches_phmmer_executable(tmp_path):
    table = tmp_path / "hits"
    subprocess.run(["phmmer", "-E", "1e-3", "-o", tmp_path / "log", "--tblout", table, *PROTEOMES[:1] * 2], check=True)
    expected, actual = domsieve.read_hits(table), search_proteins(domsieve.read_proteins(PROTEOMES[0]))
    scores = [hits.to_frame().groupby(["query", "target"])["score"].max().to_dict() for hits in (expected, actual)]
    assert scores[1] == pytest.approx(scores[0], abs=0.11)


def test_search_proteins_keeps_coordinates_across_windows(monkeypatch):
    monkeypatch.setattr("domsieve.engines.hmmer._WINDOW", 200)
    monkeypatch.setattr("domsieve.engines.hmmer._OVERLAP", 20)
    long = "".join(np.random.default_rng(1).choice(list("ACDEFGHIKLMNPQRSTVWY"), 700))
    hits = search_proteins(Proteins.from_sequences({"long": long, "part": long[400:500]})).to_frame()
    between = hits.query("query != target")[["qstart", "qend", "tstart", "tend"]]
    assert between.to_numpy().tolist() == [[401, 500, 1, 100], [1, 100, 401, 500]]
    assert hits["qend"].max() == 700


@skip_without("diamond")
def test_search_proteins_chooses_engine_by_size(monkeypatch):
    proteins = domsieve.read_proteins(PROTEOMES[0])
    monkeypatch.setattr("domsieve.defaults.MAX_PHMMER_RESIDUES", proteins.lengths.sum())
    assert search_proteins(proteins).notes["engine"].startswith("phmmer")
    more = domsieve.read_proteins(PROTEOMES)
    assert search_proteins(proteins, more).notes["engine"].startswith("DIAMOND")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="core hours or more to search"):
        search_proteins(proteins, more)
    assert search_proteins(proteins, more, engine="phmmer").notes["engine"].startswith("phmmer")


def test_search_proteins_reports_missing_engine(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(EngineError, match="diamond is not installed"):
        search_proteins(Proteins.from_sequences({"p": "MKV"}), engine="diamond")
