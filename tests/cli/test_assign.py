import gzip
import os
import re

import pandas as pd
import pyhmmer
import pytest

import domsieve
from tests.helpers import TEST_DATA
from tests.hmmer_helpers import list_hit_rows, run_hmmsearch

PROTEOMES = sorted(TEST_DATA.glob("assign/*.faa"))
PROFILES = TEST_DATA / "assign" / "profiles.hmm.gz"
HIT_COLUMNS = ["genome", "protein", "family", "evalue", "score", "start", "end"]


def test_assign_matches_hmmsearch(run_cli, write_file):
    profiles = write_file(gzip.decompress(PROFILES.read_bytes()))
    tables = [run_hmmsearch(profiles, proteome) for proteome in PROTEOMES]
    actual = domsieve.read_assignments(run_cli("assign", *PROTEOMES, "--profiles", PROFILES).out / "assignments.tsv")
    assert len(actual) > 50
    assert list_hit_rows(actual) == list_hit_rows(domsieve.read_assignments(tables))


@pytest.mark.parametrize("is_prefiltered", [True, False])
def test_assign_matches_published_hits_and_decoys(run_cli, shared_data, monkeypatch, is_prefiltered):
    monkeypatch.setattr("domsieve.search.hmmsearch._should_prefilter", lambda *_: is_prefiltered)
    proteome = shared_data / "genomes/proteomes/faa/Mycoplasmoides_genitalium.faa.gz"
    result = run_cli(
        "assign", proteome, "--profiles", shared_data / "genomes/pfam_library/Pfam35_450.h3m.gz", "--decoys"
    )
    for actual, expected_name in (("assignments", "real"), ("decoys", "decoy")):
        expected = pd.read_csv(shared_data / f"assignments/{expected_name}.tsv.gz", sep="\t")
        expected = domsieve.Assignments.from_frame(expected[expected["genome"] == "Mycoplasmoides_genitalium"])
        assert list_hit_rows(domsieve.read_assignments(result.out / f"{actual}.tsv")) == list_hit_rows(expected)


def test_assign_is_independent_of_batches_and_threads(run_cli, write_file, monkeypatch):
    options = ("--profiles", PROFILES, "--decoys")
    together = run_cli("assign", *reversed(PROTEOMES), *options, "--threads", 2).files
    apart = [run_cli("assign", proteome, *options, "--threads", 1, out=proteome.stem).files for proteome in PROTEOMES]
    monkeypatch.setattr("domsieve.search.collection._BATCH_BYTES", 500)
    monkeypatch.setattr("domsieve.search.collection._SEARCH_RESIDUES", 2000)
    monkeypatch.setattr("domsieve.search.hmmsearch._GROUP_NODES", 300)
    monkeypatch.setattr("domsieve.search.hmmsearch._should_prefilter", lambda *_: True)
    monkeypatch.setattr("domsieve.util.spill._BYTES_IN_MEMORY", 0)
    batched = run_cli("assign", *PROTEOMES, write_file("", "zelkova.faa"), *options, out="batched")
    for name in ("assignments.tsv", "decoys.tsv"):
        header, body = together[name].split(b"\n", 1)
        assert body == b"".join(files[name].removeprefix(header + b"\n") for files in apart)
        assert batched.files[name] == together[name]
    assert batched.summary["empty FASTA files, left out"] == "zelkova"


def test_assign_searches_identical_proteins_once(run_cli, write_file, monkeypatch):
    monkeypatch.setattr("domsieve.search.collection._BATCH_BYTES", 1)
    result = run_cli("assign", PROTEOMES[0], write_file(PROTEOMES[0].read_text(), "twin.faa"), "--profiles", PROFILES)
    assert int(result.summary["proteins"]) == 2 * int(result.summary["sequences searched"])
    alder, twin = (
        hits.drop(columns="genome").to_numpy().tolist() for _, hits in result.table("assignments").groupby("genome")
    )
    assert alder == twin


def test_assign_marks_overlapped_hits(run_cli):
    hits = run_cli("assign", *PROTEOMES, "--profiles", PROFILES).table("assignments")
    assert list(hits)[:7] == HIT_COLUMNS
    assert set(hits["family"][hits["overlapped"] == "yes"]) == {"cousin_of_core_1"}
    assert "cousin_of_core_1" not in set(hits["family"][hits["overlapped"] == "no"])


def test_assign_names_families_by_accession(run_cli, tmp_path):
    with (tmp_path / "dataset.dat").open("wb") as file:
        for number, profile in enumerate(domsieve.ProfileLibrary.read(PROFILES)):
            profile.accession = f"PF{number:05}.7"
            profile.write(file, binary=True)
    hits = run_cli("assign", PROTEOMES[0], "--profiles", tmp_path / "dataset.dat").table("assignments")
    assert hits["family"][hits["name"] == "core_2"].tolist() == ["PF00001"]


def make_nucleotide_profile(path):
    with path.open("wb") as file:
        pyhmmer.plan7.HMM.sample(pyhmmer.easel.Alphabet.dna(), 20, pyhmmer.easel.Randomness(1)).write(file)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda _: b"", "there are no profiles in it"),
        (lambda _: b">a\nMKV\n", "no HMMER3 profile begins it"),
        (lambda _: gzip.decompress(PROFILES.read_bytes())[:40_000], "profile 2 is corrupt or truncated"),
        (lambda _: PROFILES.read_bytes()[:30_000], "truncated"),
        (lambda _: gzip.decompress(PROFILES.read_bytes()).replace(b"core_2", b"cor\xe9_2"), "profile 2 is not UTF-8"),
        (lambda _: gzip.decompress(PROFILES.read_bytes()).replace(b"\n      7 ", b"\n      x "), "damaged|begins it"),
        (make_nucleotide_profile, "is not of proteins"),
    ],
)
def test_assign_rejects_invalid_library(run_cli, write_file, tmp_path, content, message):
    result = run_cli("assign", PROTEOMES[0], "--profiles", write_file(content(tmp_path / "sampled.hmm")))
    assert (result.status, result.out.exists()) == (2, False)
    assert re.search(message, result.stderr)


def test_profile_library_read_matches_hmmer_parser(write_file):
    text = gzip.decompress(PROFILES.read_bytes()).replace(b"NAME  core_2\n", b"NAME  core_2\nACC   PF00001.7\n")
    library = domsieve.ProfileLibrary.read(write_file(text))
    assert list(zip(library.names, library.lengths, strict=True)) == [(hmm.name, hmm.M) for hmm in library]
    assert library.families[:3] == ("core_1", "PF00001", library.names[2])


@pytest.mark.parametrize("binary", [False, True])
def test_profile_library_read_lists_descriptions(write_file, tmp_path, binary):
    text = gzip.decompress(PROFILES.read_bytes())
    path = write_file(text.replace(b"NAME  core_2\n", b"NAME  core_2\nDESC  Caf\xe9 domain, type 2\n"))
    with (tmp_path / "library").open("wb") as file:
        for hmm in domsieve.ProfileLibrary.read(path):
            hmm.write(file, binary=binary)
    descriptions = domsieve.ProfileLibrary.read(tmp_path / "library").descriptions
    assert descriptions[:2] == ("", "Caf\ufffd domain, type 2")


def test_assign_rejects_library_in_pipe(run_cli, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "a pipe cannot be" in run_cli("assign", PROTEOMES[0], "--profiles", pipe).stderr


def test_assign_reports_repeated_profile(run_cli, write_file):
    text = gzip.decompress(PROFILES.read_bytes())
    result = run_cli("assign", PROTEOMES[0], "--profiles", write_file(text + text[: text.index(b"//\n") + 3]))
    assert result.summary["families with several profiles, each of which gives its own rows"] == "1: core_1"


def test_assign_rejects_overlong_protein(run_cli, write_file):
    result = run_cli("assign", write_file(">giant\n" + "MKV" * 40_000, "big.faa"), "--profiles", PROFILES)
    assert result.status == 2
    assert "big: giant has 120,000 residues" in result.stderr


def test_assign_domains_matches_iter_domain_hits():
    profiles = domsieve.ProfileLibrary.read(PROFILES)
    expected = domsieve.assign_domains(domsieve.read_proteins(PROTEOMES), profiles, decoys=True)
    ((_, hits),) = domsieve.iter_domain_hits(PROTEOMES, profiles, decoys=True)
    pd.testing.assert_frame_equal(hits.assignments, expected.assignments)
    pd.testing.assert_frame_equal(hits.decoys, expected.decoys)
    assert hits.sequences == expected.sequences


def test_assign_reports_lengths_bias_and_gathering(run_cli, write_file):
    text = re.sub(
        rb"(?s)NAME  core_2\n.*?ALPH.*?\n", rb"\g<0>GA    25.00 20.70;\n", gzip.decompress(PROFILES.read_bytes())
    )
    profiles = write_file(text)
    table = run_hmmsearch(profiles, PROTEOMES[0])
    expected = pd.read_csv(table, sep=r"\s+", comment="#", header=None, usecols=[0, 2, 3, 5, 14])
    hits = pd.read_csv(run_cli("assign", PROTEOMES[0], "--profiles", profiles).out / "assignments.tsv", sep="\t")
    actual = hits[["protein", "protein_length", "name", "hmm_length", "bias"]]
    assert sorted(actual.to_numpy().tolist()) == sorted(expected.to_numpy().tolist())
    assert hits[["name", "gathering"]].dropna().to_numpy().tolist() == [["core_2", 20.7]]
    assert set(hits["library_size"]) == {text.count(b"\nLENG ")}
