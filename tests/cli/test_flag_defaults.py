"""`flag` under default settings, on the tables that users bring."""

import gzip
import subprocess

import pandas as pd
import pyhmmer
import pytest

from tests.helpers import TEST_DATA

PROTEOMES = sorted((TEST_DATA / "assign").glob("*.faa"))
HIT_KEY = ["genome", "protein", "family", "start", "end"]


def get_keys(table):
    return set(table[HIT_KEY].itertuples(index=False))


def write_profiles(path, gathering=None):
    with (
        gzip.open(TEST_DATA / "assign/profiles.hmm.gz") as source,
        pyhmmer.plan7.HMMFile(source) as profiles,
        path.open("wb") as file,
    ):
        for profile in profiles:
            profile.cutoffs.gathering = gathering
            profile.write(file)
    return path


def run_hmmsearch(profiles, directory, *options):
    directory.mkdir()
    tables = [directory / f"{proteome.stem}.domtblout" for proteome in PROTEOMES]
    for proteome, table in zip(PROTEOMES, tables, strict=True):
        command = ["hmmsearch", *options, "--domtblout", table, profiles, proteome]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return tables


def add_noise_domains(table):
    """Add a noise domain to each hit, as hmmsearch's default thresholds report them."""
    lines = []
    for line in table.read_text().splitlines():
        lines.append(line)
        if not line.startswith("#"):
            cells = line.split()
            cells[11:14] = "30", "150", "-2.1"
            cells[15:19] = "1", "1", "9000", "9000"
            lines.append(" ".join(cells))
    table.write_text("\n".join(lines) + "\n")


def test_flag_trusts_no_noise_in_default_hmmsearch_tables(run_cli, tmp_path):
    tables = run_hmmsearch(write_profiles(tmp_path / "profiles.hmm"), tmp_path / "tables")
    expected = run_cli("flag", *tables, out="plain").table("trusted")
    for table in tables:
        add_noise_domains(table)
    actual = run_cli("flag", *tables).table("trusted")
    assert actual["evalue"].astype(float).max() <= 1
    assert actual["score"].astype(float).min() > 0
    pd.testing.assert_frame_equal(actual, expected)


def test_flag_trusts_no_noise_in_real_hmmsearch_tables(run_cli, shared_data):
    trusted = run_cli("flag", *sorted((shared_data / "genomes/pfam200_hmmsearch").glob("*.domtblout.gz"))).table(
        "trusted"
    )
    assert len(trusted) > 20_000
    assert trusted["evalue"].astype(float).max() <= 1
    assert trusted["score"].astype(float).min() > 0


def test_flag_gives_equal_verdicts_for_any_stated_search_space(run_cli, tmp_path):
    profiles = write_profiles(tmp_path / "profiles.hmm")
    results = []
    for search_space in (3000, 3e7):
        options = ["-Z", str(search_space), "-E", str(search_space / 3000), "--domE", "1e9"]
        results.append(
            run_cli("flag", *run_hmmsearch(profiles, tmp_path / str(search_space), *options)).table("trusted")
        )
    pd.testing.assert_frame_equal(*results)


def test_flag_converts_the_search_space_of_assign(run_cli, tmp_path):
    arguments = ["assign", *PROTEOMES, "--profiles", TEST_DATA / "assign/profiles.hmm.gz"]
    tables = [
        run_cli(*arguments, out="default").out / "assignments.tsv",
        run_cli(*arguments, "--search-space", 3_000_000, "--max-evalue", 1000, out="large").out / "assignments.tsv",
    ]
    pd.testing.assert_frame_equal(*(run_cli("flag", table).table("trusted") for table in tables))


def test_flag_trusts_the_hits_of_cut_ga_by_every_route(run_cli, write_file, tmp_path):
    profiles = write_profiles(tmp_path / "profiles.hmm", gathering=(8.0, 4.0))
    curated = run_cli("flag", *run_hmmsearch(profiles, tmp_path / "curated", "--cut_ga"), out="reference")
    expected = curated.table("trusted")
    assert curated.table("flagged").empty
    assert "planted_weak" in set(expected["family"])

    hits = run_cli("assign", *PROTEOMES, "--profiles", profiles, out="hits")
    assert get_keys(hits.table("assignments").query("curated == 'yes'")) == get_keys(curated.table("kept"))
    assert get_keys(
        run_cli("flag", hits.out / "assignments.tsv").table("trusted").query("reason == 'curated'")
    ) == get_keys(expected)

    entries = (f"#=GF ID {family}\n#=GF GA 8.0; 4.0;\n#=GF CL CL0001\n//\n" for family in set(expected["family"]))
    tables = run_hmmsearch(profiles, tmp_path / "default")
    actual = run_cli("flag", *tables, "--family-info", write_file("".join(entries))).table("trusted")
    assert get_keys(actual.query("reason == 'curated'")) == get_keys(expected)


def test_flag_counts_histories_from_trusted_hits(run_cli, write_file):
    result = run_cli("flag", TEST_DATA / "example.tsv.gz")
    families = result.table("families").set_index("family")
    counted = result.table("trusted").query("resolution == 'family'")
    expected = counted.groupby("family")["genome"].nunique().reindex(families.index, fill_value=0)
    assert (expected != result.table("occurrences").groupby("family").size()).any()
    assert families["genomes"].astype(int).tolist() == expected.tolist()

    refit = run_cli(
        "flag",
        write_file(counted.to_csv(index=False), "counted.csv"),
        "--tree",
        result.out / "tree.nwk",
        out="refit",
    )
    columns = ["genomes", "gains", "losses", "age"]
    unresolved = result.table("trusted").query("resolution == 'clan'")["family"]
    resolved = families.index[expected > 0].difference(unresolved)
    assert len(resolved) > 20
    actual = refit.table("families").set_index("family")
    pd.testing.assert_frame_equal(families.loc[resolved, columns], actual.loc[resolved, columns])
    assert set(families.loc[expected == 0, "gains"]) == {"0"}


@pytest.mark.parametrize("heading", ["Expectation value", "E-Wert", "significance", "p", "Score"])
def test_flag_reads_or_rejects_an_unusual_evalue_heading(run_cli, write_file, heading):
    hits = pd.read_csv(TEST_DATA / "example.tsv.gz", sep="\t", dtype=str).drop(columns="score")
    expected = run_cli("flag", write_file(hits.to_csv(sep="\t", index=False)), out="expected").table("trusted")
    result = run_cli("flag", write_file(hits.rename(columns={"evalue": heading}).to_csv(sep="\t", index=False)))
    if heading.startswith("E"):
        pd.testing.assert_frame_equal(result.table("trusted"), expected)
    else:
        assert result.status == 2
        assert repr(heading) in result.stderr


def test_flag_accepts_unfiltered_decoys_of_every_genome(run_cli, shared_data):
    result = run_cli(
        "flag", shared_data / "assignments/real.tsv.gz", "--decoys", shared_data / "assignments/decoy.tsv.gz"
    )
    assert result.status == 0


@pytest.mark.parametrize(("cutoff", "genome_count"), [(0.5, None), (0.1, None), (0.01, None), (0.1, 1)])
def test_flag_rejects_filtered_decoys(run_cli, shared_data, write_file, cutoff, genome_count):
    decoys = pd.read_csv(shared_data / "assignments/decoy.tsv.gz", sep="\t")
    genomes = decoys["genome"].value_counts().index[:genome_count]
    decoys = pd.concat(
        [decoys, decoys.sample(300, random_state=0).assign(genome=genomes[0])]
    )  # as with a large library
    filtered = decoys[(decoys["evalue"] <= cutoff) | ~decoys["genome"].isin(genomes)]
    result = run_cli(
        "flag", shared_data / "assignments/real.tsv.gz", "--decoys", write_file(filtered.to_csv(sep="\t", index=False))
    )
    assert result.status == 2
    assert "stop at an E-value" in result.stderr
