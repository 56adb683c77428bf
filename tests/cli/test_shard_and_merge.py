import re
from itertools import chain

import pytest

import domsieve
from tests.helpers import TEST_DATA

PROTEOMES = sorted(TEST_DATA.glob("assign/*.faa"))
SEARCH_OPTIONS = ("--profiles", TEST_DATA / "assign/profiles.hmm.gz", "--decoys", "--search-space", 500)


@pytest.fixture
def shards(run_cli, monkeypatch):
    monkeypatch.setattr("domsieve.search.shards._MIN_SHARD_RESIDUES", 1)
    return sorted(run_cli("shard", *PROTEOMES, "--max-shards", 3, out="shards").out.glob("*.faa"))


@pytest.fixture
def results(run_cli, shards):
    return [run_cli("assign", shard, *SEARCH_OPTIONS, out=shard.stem).out for shard in shards]


@pytest.fixture
def run_merge(run_cli):
    return lambda results, *arguments: run_cli("merge", *arguments, *(f"--shard={result}" for result in results))


def test_shard_writes_each_distinct_sequence_once(run_cli, write_file, shards):
    twin = write_file(PROTEOMES[0].read_text(), "twin.faa")
    with_twin = run_cli("shard", twin, *reversed(PROTEOMES), "--max-shards", 3)
    assert [with_twin.files[shard.name] for shard in shards] == [shard.read_bytes() for shard in shards]
    sequences = [shard.read_text().split()[1::2] for shard in shards]
    assert sorted(chain(*sequences)) == sorted(set(domsieve.read_proteins(PROTEOMES).sequences))
    sizes = [sum(map(len, part)) for part in sequences]
    assert len(sizes) == 3
    assert max(sizes) - min(sizes) <= 2 * max(map(len, chain(*sequences)))


def test_shard_keeps_small_input_in_one_shard(run_cli):
    assert run_cli("shard", *PROTEOMES).files.keys() == {"shard_001.faa", "summary.tsv"}


def test_merge_matches_assign(run_cli, run_merge, results, monkeypatch):
    expected = run_cli("assign", *PROTEOMES, *SEARCH_OPTIONS, out="expected").files
    expected["summary.tsv"] = expected["summary.tsv"].replace(b"command\tassign", b"command\tmerge")
    monkeypatch.setattr("domsieve.search.collection._BATCH_BYTES", 500)
    assert run_merge(results[::-1], *PROTEOMES).files == expected


def test_merge_per_genome_matches_assign(run_cli, run_merge, results, monkeypatch):
    monkeypatch.setattr("domsieve.search.collection._BATCH_BYTES", 500)
    merged = run_merge(results, *reversed(PROTEOMES), "--per-genome").files
    for number, proteome in enumerate(reversed(PROTEOMES), start=1):
        expected = run_cli("assign", proteome, *SEARCH_OPTIONS, out=proteome.stem).files
        for name in ("assignments", "decoys"):
            assert merged[f"{name}_{number}.tsv"] == expected[f"{name}.tsv"]


def test_merge_rejects_missing_shard(run_merge, results):
    assert "distinct sequences, but the shards have" in run_merge(results[1:], *PROTEOMES).stderr


def test_merge_rejects_repeated_shard_of_same_size(run_merge, results):
    for path in results[1].glob("*.tsv"):
        sequence_count = re.search(r"sequences searched\t\d+", (results[1] / "summary.tsv").read_text())[0]
        path.write_text(re.sub(r"sequences searched\t\d+", sequence_count, (results[0] / path.name).read_text()))
    assert "shard_002: this shard is repeated" in run_merge(results, *PROTEOMES).stderr


def test_merge_rejects_different_settings(run_cli, run_merge, shards, results):
    run_cli("assign", shards[0], *SEARCH_OPTIONS, "--max-evalue", 0.1, out=shards[0].stem)
    assert "differ in profiles, settings" in run_merge(results, *PROTEOMES).stderr


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("assignments.tsv", lambda text: text[: text.rindex("\n", 0, -1) + 1], "rows, but its summary counts"),
        ("assignments.tsv", lambda text: text[:-20], "as domsieve wrote it"),
        ("decoys.tsv", lambda text: "", "as domsieve wrote it"),
        ("summary.tsv", lambda text: text.replace("assign\n", "tree\n"), "not a summary of"),
    ],
)
def test_merge_rejects_damaged_result(run_merge, results, name, edit, message):
    (results[0] / name).write_text(edit((results[0] / name).read_text()))
    result = run_merge(results, *PROTEOMES)
    assert (result.status, result.out.exists()) == (2, False)
    assert message in result.stderr
