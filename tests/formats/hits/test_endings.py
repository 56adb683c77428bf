"""Truncated search tables."""

import pytest

from domsieve import DomsieveWarning, InputError, read_assignments, read_hits
from domsieve.formats import text
from tests.helpers import TEST_DATA

HMMER = (TEST_DATA / "hmmsearch/alder.domtblout").read_text()
STOPPED_HMMER = HMMER.partition("#\n# Program")[0]
BLAST = (TEST_DATA / "psiblast_commented.txt").read_text()
EGGNOG = "## emapper-2.1.12\n#query\tseed_ortholog\tevalue\tscore\teggNOG_OGs\np1\t1.x\t1e-50\t200\tCOG1@1|root\n"


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1000)


@pytest.mark.parametrize("read", [read_hits, read_assignments])
@pytest.mark.parametrize("content", [BLAST.rpartition("# BLAST processed")[0], STOPPED_HMMER[:-5]])
def test_has_footer_rejects_truncated_table(write_file, read, content):
    with pytest.raises(InputError, match="so it is truncated"):
        read(write_file(content))


def test_has_footer_requires_eggnog_footer_after_its_header(write_file):
    with pytest.raises(InputError, match="eggNOG-mapper ends"):
        read_assignments(write_file(EGGNOG))
    for whole in (EGGNOG + "## 1 queries scanned\n", EGGNOG.partition("\n")[2]):
        assert len(read_assignments(write_file(whole))) == 1


def test_has_footer_accepts_ncbi_web_table(write_file):
    content = BLAST.rpartition("# BLAST processed")[0].replace("# Database", "# RID: X1\n# Database")
    assert len(read_hits(write_file(content))) == len(read_hits(write_file(BLAST)))


def test_has_footer_rejects_truncated_hmmer_table_among_complete_ones(write_file):
    with pytest.raises(InputError, match=r"stopped\.txt: truncated"):
        read_assignments([write_file(HMMER, "whole.txt"), write_file(STOPPED_HMMER, "stopped.txt")], format="hmmsearch")


@pytest.mark.filterwarnings("error")
def test_read_hits_warns_about_hmmer_table_without_footer(write_file):
    read_hits(write_file(HMMER))
    with pytest.warns(DomsieveWarning, match="was stopped"):
        read_hits(write_file(STOPPED_HMMER))
