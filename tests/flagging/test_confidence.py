import numpy as np
import pandas as pd
import pytest

import domsieve
from domsieve import InputError, flag_isolated, parse_newick
from tests.helpers import TEST_DATA, list_clades

TREE = parse_newick("(((a,b),(c,d)),((e,f),(g,h)));")
CLADES = ["abcdefgh", "abcd", "efgh", "ab", "cd", "ef", "gh", *"abcdefgh"]
COLUMNS = ["genome", "protein", "family", "evalue", "start", "end"]
BACKGROUND = [(g, f"{clade}{n}", f"in_{clade}{n}", 1e-30, 5, 104) for clade in CLADES for n in "123" for g in clade]


def make_hits(genomes, family="x", evalue=1e-30):
    return [(genome, f"{family}_protein", family, evalue, 5, 104) for genome in genomes]


def flag_rows(*rows, tree=TREE, **settings):
    return flag_isolated(pd.DataFrame([*BACKGROUND, *rows], columns=COLUMNS), tree, **settings)


def get_confidence(result, genome="a", family="x"):
    return result.occurrences.set_index(["genome", "family"])["confidence"][genome, family]


def get_trusted(result, family="x"):
    rows = result.trusted[result.trusted["family"] == family]
    return set(zip(rows["genome"], rows["protein"], strict=True))


@pytest.fixture(scope="module")
def example():
    """Without Salmonella, which would be dereplicated with E. coli."""
    return pd.read_csv(TEST_DATA / "example.tsv.gz", sep="\t").query("genome != 'Salmonella_enterica'")


def test_flag_isolated_confidence_rises_with_references():
    weak = make_hits("a", evalue=0.003)
    values = [get_confidence(flag_rows(*weak, *make_hits(others))) for others in ("", "b", "bcdefgh")]
    assert values == sorted(set(values))
    assert values[0] < 0.5 < 0.9 < values[-1]


def test_flag_isolated_confidence_is_independent_of_chunk_size(example, monkeypatch):
    expected = flag_isolated(example)
    monkeypatch.setattr("domsieve.core.assignments._CHUNK_ROWS", 200)
    actual = flag_isolated(example)
    pd.testing.assert_frame_equal(actual.occurrences, expected.occurrences)
    pd.testing.assert_frame_equal(actual.trusted, expected.trusted)


@pytest.mark.parametrize("others", ["", "bcd"])
def test_flag_isolated_confidence_is_monotonic_in_evalue(others):
    values = [
        get_confidence(flag_rows(*make_hits("a", evalue=evalue), *make_hits(others)))
        for evalue in [*10.0 ** np.arange(1, -12, -1), 0]
    ]
    assert values == sorted(values)
    assert values[-1] == 1


def test_flag_isolated_never_trusts_overlapped_hit():
    assert get_trusted(flag_rows(*make_hits("ab"), ("a", "x_protein", "y", 1e-40, 30, 120))) == {("b", "x_protein")}


@pytest.mark.parametrize(("aligned", "misaligned"), ["pq", "qp"])
def test_flag_isolated_scores_tied_hits_by_position(aligned, misaligned):
    duplicates = [("a", aligned, "x", 0.003, 5, 104), ("a", misaligned, "x", 0.003, 30, 600)]
    result = flag_rows(*duplicates, *make_hits("bcdefgh"))
    assert get_trusted(result) - {(genome, "x_protein") for genome in "bcdefgh"} == {("a", aligned)}
    assert get_confidence(result) == get_confidence(flag_rows(duplicates[0], *make_hits("bcdefgh")))


def test_flag_isolated_accepts_reversed_coordinates(example):
    is_reversed = example["start"] % 2 == 0
    mixed = example.assign(start=example["start"].mask(is_reversed, example["end"]))
    mixed["end"] = example["end"].mask(is_reversed, example["start"])
    actual, expected = (flag_isolated(hits) for hits in (mixed, example))
    assert actual.notes == expected.notes
    np.testing.assert_allclose(actual.occurrences["confidence"], expected.occurrences["confidence"], atol=0.02)


@pytest.mark.parametrize(("outer", "inserted"), [(1e-40, 1e-20), (1e-20, 1e-40)])
def test_flag_isolated_trusts_domain_inserted_between_segments(write_file, outer, inserted):
    rows = f"p\t0000001\t5-50,210-260\t{outer}\np\t0000002\t55-205\t{inserted}\np\t0000003\t60-200\t1e-10\n"
    hits = domsieve.read_assignments([write_file(rows, f"{genome}.ass") for genome in "ab"], needs_families=False)
    assert set(flag_isolated(hits).trusted["family"]) == {"0000001", "0000002"}


def test_flag_isolated_rescales_superfamily_evalues(write_file):
    rows = [*BACKGROUND, *make_hits("a", evalue=0.003), *make_hits("bc", evalue=1e-4), *make_hits("d")]
    models = {family: f"{number:07}" for number, family in enumerate(sorted({row[2] for row in rows}))}
    lines = [(g, f"{p}\t{models[f]}\t{start}-{end}\t{e / 1e4}\n") for g, p, f, e, start, end in rows]
    files = [write_file("".join(line for g, line in lines if g == genome), f"{genome}.ass") for genome in "abcdefgh"]
    scaled = flag_isolated(domsieve.read_assignments(files, needs_families=False), TREE)
    assert get_confidence(scaled, family=models["x"]) == get_confidence(flag_rows(*rows[len(BACKGROUND) :])) < 1


def test_flag_isolated_never_trusts_flagged_hit():
    result = flag_rows(*make_hits("a", evalue=0.003), min_confidence=0)
    assert (len(result.flagged), get_trusted(result)) == (1, set())


def test_flag_isolated_accepts_hits_without_positions_or_evalues():
    hits = pd.DataFrame([*BACKGROUND, *make_hits("a", evalue=0.001), *make_hits("bcdefgh")], columns=COLUMNS)
    assert 0.5 < get_confidence(flag_isolated(hits[["genome", "family", "evalue"]], TREE)) < 1
    bare = flag_isolated(hits[["genome", "family"]], TREE)
    assert bare.occurrences["confidence"].isna().all()
    assert bare.trusted["reason"].tolist() == ["no E-value"] * len(hits)


def test_flag_isolated_excludes_secondary_isoforms_from_copy_evidence():
    isoforms = [(genome, f"isoform{n}", "x", 1e-4, 5, 104) for genome in "bcdefgh" for n in range(6)]
    hits = pd.DataFrame([*BACKGROUND, *make_hits("a"), ("a", "second", "x", 0.01, 5, 104), *isoforms], columns=COLUMNS)
    one_isoform = hits[~hits["protein"].str.match("isoform[1-5]")]

    def get_paralogue_confidence(rows):
        return flag_isolated(rows, TREE, min_confidence=0).trusted.set_index("protein")["confidence"]["second"]

    assert (
        get_paralogue_confidence(hits.assign(gene=hits["protein"].str[:7]))
        == get_paralogue_confidence(one_isoform)
        < get_paralogue_confidence(hits)
    )


def test_flag_isolated_confidence_is_independent_of_isoforms(example):
    isoforms = [example.assign(gene=example["protein"], protein=example["protein"] + f".{n}") for n in range(3)]
    actual, expected = (flag_isolated(hits).occurrences for hits in (pd.concat(isoforms), example))
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(("copies", "fraction"), [(1, 1.0), (5, 1.0), (3, 0.93)])
def test_flag_isolated_dereplicates_copies_of_a_genome(example, copies, fraction):
    genome = "Escherichia_coli"
    original = example[example["genome"] == genome]
    duplicates = [original.sample(frac=fraction, random_state=n).assign(genome=f"{genome}_{n}") for n in range(copies)]
    before, after = (flag_isolated(hits) for hits in (example, pd.concat([example, *duplicates])))
    assert after.notes["witnesses (near-identical genomes are one)"] == f"23 of {23 + copies} genomes"
    old, new = (
        item.occurrences.query(f"genome == {genome!r} and evalue > 1e-4")["confidence"] for item in (before, after)
    )
    assert old.min() < 0.5
    assert (new.to_numpy() - old.to_numpy()).max() < 0.05  # the copies change the tree a little


def test_flag_isolated_accepts_strong_support_from_near_identical_genome():
    duplicate = [("twin", *row[1:]) for row in BACKGROUND if row[0] == "a"]
    tree = parse_newick("((((a,twin),b),(c,d)),((e,f),(g,h)));")
    alone, repeated, supported = (
        get_confidence(flag_rows(*duplicate, *make_hits("a", evalue=0.003), *more, tree=tree))
        for more in ([], make_hits(["twin"], evalue=0.003), make_hits(["twin"]))
    )
    assert alone == repeated < supported


def test_flag_isolated_scores_single_genome_cluster():
    hits = pd.DataFrame([*make_hits("abc"), *make_hits("abc", "y", 0.01)], columns=COLUMNS)
    assert flag_isolated(hits).occurrences.query("family == 'y'")["confidence"].between(0, 0.5).all()


def test_flag_isolated_dereplicates_by_position_with_few_families():
    starts = dict(zip("abcdefgh", [5, 5, 10, 15, 20, 25, 30, 35], strict=True))
    rows = [(genome, family, family, 1e-30, start, 200) for genome, start in starts.items() for family in "xyz"]
    notes = flag_isolated(pd.DataFrame(rows, columns=COLUMNS), TREE).notes
    assert notes["witnesses (near-identical genomes are one)"] == "7 of 8 genomes"


def test_flag_isolated_discounts_absence_from_incomplete_genome():
    rows = [*make_hits("a", evalue=0.01), *make_hits("cd")]
    complete, partial = flag_rows(*rows), flag_rows(*rows, completeness={"b": 0.3})
    assert get_confidence(partial) > get_confidence(complete)
    assert partial.occurrences["flagged"].equals(complete.occurrences["flagged"])


def test_flag_isolated_missing_matches_brute_force(example):
    result = flag_isolated(example)
    is_free = ~domsieve.Assignments.from_frame(example).is_overlapped
    strong = example[(example["evalue"] <= 1e-4) & is_free].groupby("family")["genome"].agg(set)
    present, expected = set(zip(example["genome"], example["family"], strict=True)), set()
    for genome in set(example["genome"]):
        relatives = min(
            (item for item in list_clades(result.tree.tree) if genome in item and len(item) > 2), key=len
        ) - {genome}
        expected |= {(genome, family) for family, carriers in strong.items() if relatives <= carriers} - present
    assert len(expected) > 10
    assert set(zip(result.missing["genome"], result.missing["family"], strict=True)) == expected


def simulate_false_positives(example, seed, prefix):
    rng, count = np.random.default_rng(seed), 1500
    hits = pd.DataFrame({name: rng.choice(sorted(set(example[name])), count) for name in ("genome", "family")})
    start = rng.integers(1, 400, count)
    return hits.assign(
        protein=[f"{prefix}{number}" for number in range(count)],
        evalue=10 ** -rng.exponential(1, count).clip(max=3.9),
        start=start,
        end=start + rng.integers(20, 150, count),
    )


def test_flag_isolated_qvalues_bound_planted_false_positives(example):
    hits = pd.concat([example, simulate_false_positives(example, 1, "chance")])
    result = flag_isolated(hits, decoys=simulate_false_positives(example, 2, "decoy"), max_fdr=0.05)
    best = hits.sort_values("evalue").drop_duplicates(["genome", "family"])
    occurrences = result.occurrences.astype({"genome": str, "family": str}).merge(best)
    for rate, weak in ((0.2, occurrences.query("qvalue <= 0.2")), (0.05, result.trusted)):
        is_false_positive = weak["protein"][weak["evalue"] > 1e-4].str.startswith("chance")
        assert len(is_false_positive) > 50
        assert is_false_positive.sum() <= rate * len(is_false_positive) + 2 * np.sqrt(2 * rate * len(is_false_positive))


def test_flag_isolated_ranks_real_decoys_lower_than_evalues_do(shared_data):
    real, decoys = (pd.read_csv(shared_data / f"assignments/{name}.tsv.gz", sep="\t") for name in ("real", "decoy"))
    hits = pd.concat([real, decoys.assign(protein="decoy " + decoys["protein"])])
    best = hits.sort_values("evalue").drop_duplicates(["genome", "family"])
    weak = flag_isolated(hits).occurrences.astype({"genome": str, "family": str}).merge(best).query("evalue > 1e-5")
    actual, baseline = (
        top["protein"].str.startswith("decoy").sum()
        for top in (weak.nlargest(1500, "confidence"), weak.nsmallest(1500, "evalue"))
    )
    assert 2 * actual < baseline


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (lambda _: {"max_fdr": 0.05}, "only be measured with decoys"),
        (lambda _: {"min_confidence": 90}, "from 0 to 1"),
        (lambda _: {"completeness": {"bin_1": 0.9}}, "genomes are in the table of completeness"),
        (lambda decoys: {"decoys": decoys.assign(genome="rev_" + decoys["genome"])}, "do not fit the input"),
        (lambda decoys: {"decoys": decoys[decoys["genome"] < "F"]}, "there are none for"),
        (lambda decoys: {"decoys": decoys.assign(family="x" + decoys["family"])}, "no family of the input"),
        (lambda decoys: {"decoys": decoys.query("evalue < 0.01")}, "The decoys stop at an E-value of 0.009"),
        (lambda decoys: {"decoys": decoys[:0]}, "The decoys have no hits"),
        (lambda decoys: {"decoys": decoys.drop(columns="evalue")}, "Decoys need E-values"),
    ],
)
def test_flag_isolated_rejects_invalid_settings_and_decoys(example, settings, message):
    with pytest.raises(InputError, match=message):
        flag_isolated(example, **settings(simulate_false_positives(example, 1, "decoy")))


def test_flag_isolated_allows_missing_decoys_with_small_library():
    genomes = [f"g{number:03}" for number in range(120)]
    hits = pd.DataFrame([*make_hits(genomes), *make_hits(genomes, "y", 0.003)], columns=COLUMNS)
    decoys = pd.DataFrame(make_hits([*genomes[::4], "unknown"], "z", 0.1), columns=COLUMNS)
    notes = flag_isolated(hits, decoys=decoys).notes
    assert (notes["decoy hits"], notes["decoys left out: genomes that the input lacks"]) == (30, "1: unknown")


def test_flag_isolated_takes_support_only_from_consensus():
    rows = make_hits("abcd", evalue=0.01)
    second = domsieve.Assignments.from_frame(pd.DataFrame([*BACKGROUND, *make_hits("h")], columns=COLUMNS))
    assert flag_rows(*rows).flagged.empty
    assert flag_rows(*rows, second=second).flagged["genome"].tolist() == list("abcd")
    # The second method lacks this family, so it disputes nothing.
    assert flag_rows(*make_hits("abcd", "y", 0.01), second=second).flagged.empty
