"""Which hits count as domains, for `consistency`, `cluster` and `linkers`."""

from dataclasses import replace

import pandas as pd
import pytest

import domsieve
from domsieve.clustering.consistency import build_reference
from domsieve.core.domains import select_significant_domains
from tests.formats.assignments.test_programs import format_pfamscan_row

PROTEIN = domsieve.Proteins.from_sequences({"p": "MKVLAEDWCH" * 60})


def format_domain_row(family, start, end, evalue, hmm_length=None):
    """Format a row of hmmsearch's --domtblout, on a protein that passes the default sequence threshold."""
    domain = f"{evalue} {evalue} 10.0 0.1 1 {hmm_length or end - start + 1} {start} {end} {start} {end} 0.9"
    return f"p - 600 {family} - 200 1e-30 100.0 0.1 1 1 {domain} -\n"


@pytest.fixture
def read_rows(write_file):
    def read_table(*rows):
        text = "".join(format_domain_row(*row) for row in rows) + "# Program: hmmsearch\n# [ok]\n"
        return domsieve.read_assignments(write_file(text, "genome.domtblout"))

    return read_table


@pytest.mark.parametrize(
    ("family", "length", "evalue", "is_expected"),
    [("A", 100, 1, True), ("A", 50, 0.1, True), ("A", 49, 0.1, False), ("A", 100, 1.1, False), ("B", 100, 0.1, False)],
)
def test_select_significant_domains_accepts_weak_hit_only_as_repeat(read_rows, family, length, evalue, is_expected):
    hits, notes = select_significant_domains(read_rows(("A", 1, 100, 1e-30), (family, 201, 200 + length, evalue)), None)
    assert hits["start"].tolist() == [1] + [201] * is_expected
    assert notes["domains left out: larger E-value"] == (not is_expected)


def test_select_significant_domains_rejects_repeat_of_overlapped_hit(read_rows):
    assignments = read_rows(("A", 1, 100, 1e-30), ("B", 1, 100, 1e-5), ("B", 201, 300, 0.1))
    assert select_significant_domains(assignments, None)[0]["family"].tolist() == ["A"]


def test_build_reference_and_cut_proteins_ignore_noise_domain(read_rows):
    assignments = read_rows(("A", 1, 200, 1e-30), ("B", 211, 400, 1e-20), ("A", 500, 520, 150))
    assert build_reference(assignments, None).architectures == [("A", "B")]
    pieces = domsieve.cut_proteins(domains=domsieve.locate_domains(PROTEIN, assignments)).table
    assert pieces["domains"].fillna("").tolist() == ["A", "B", ""]


def test_build_reference_and_cut_proteins_keep_nested_domain(read_rows):
    assignments = read_rows(("A", 1, 400, 1e-60, 200), ("B", 101, 290, 1e-20), ("C", 411, 600, 1e-20))
    assert build_reference(assignments, None).architectures == [("A", "B", "C")]
    pieces = domsieve.cut_proteins(domains=domsieve.locate_domains(PROTEIN, assignments)).table
    assert pieces[["start", "end", "domains"]].values.tolist() == [[1, 405, "A ~ B"], [406, 600, "C"]]


@pytest.mark.parametrize(("max_evalue", "expected"), [(None, ["A", "B"]), (1e-3, ["A"])])
def test_select_significant_domains_accepts_curated_hit_unless_max_evalue_is_set(max_evalue, expected):
    columns = {"family": ["A", "B", "C"], "evalue": [1e-30, 5, 5], "curated": [True, True, False]}
    assignments = domsieve.Assignments.from_frame(pd.DataFrame(columns).assign(genome="g", protein="p"))
    hits, _ = select_significant_domains(replace(assignments, is_unfiltered=True), max_evalue)
    assert hits["family"].tolist() == expected


def test_select_significant_domains_has_no_noise_on_default_hmmsearch_tables(shared_data):
    assignments = domsieve.read_assignments(sorted(shared_data.glob("genomes/pfam200_hmmsearch/[EP]*.gz")))
    hits, _ = select_significant_domains(assignments, None)
    assert (assignments.get_column("score") < 0).sum() > 100
    assert len(hits) > 1000
    assert hits["score"].min() > 0


def test_select_significant_domains_keeps_nested_domain(write_file):
    weak = format_pfamscan_row("PF00003", 330, 400, 70, 5, significance=0)
    path = write_file(
        weak
        + format_pfamscan_row("PF00001", 10, 320, 120, 1e-60)
        + format_pfamscan_row("PF00002", 100, 290, 190, 1e-20)
    )
    assert select_significant_domains(domsieve.read_assignments(path), None)[0]["family"].tolist() == [
        "PF00001",
        "PF00002",
    ]
