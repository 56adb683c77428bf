"""Whatever is done to a search's file, reading it gives a result or an `InputError`."""

import gzip
import random
import re
from contextlib import suppress

import pytest

from domsieve import InputError, read_assignments, read_hits
from domsieve.formats.hmm import ProfileLibrary
from tests.formats.assignments.test_programs import INTERPRO, PFAM_SCAN, RPSBLAST
from tests.formats.hits.test_foldseek import TM_ALIGNED
from tests.helpers import TEST_DATA

CELLS = ["", "-", "*", "0", "-1", "1e999", "nan", "9" * 30, "1,234", "e-5", "²", "٣", '"', "#", "a b", "@", "\t", "\n"]
SAMPLES = {
    **{
        name: "".join((TEST_DATA / name).read_text().splitlines(keepends=True)[:lines])
        for name, lines in {
            "hmmscan/alder.domtblout": None,
            "hmmsearch/alder.tblout": None,
            "psiblast.tsv": None,
            "families/hits.tsv": 8,
            "assign/assignments.tsv": 8,
            "retrieval/hhsearch.hhr": 20,
        }.items()
    },
    "InterProScan": INTERPRO,
    "PfamScan": PFAM_SCAN,
    "rpsblast": RPSBLAST * 2,
    "Foldseek": TM_ALIGNED,
    "SUPERFAMILY": "p0\t-\t-\t-\np1\t0045816\t90-150,5-40\t2e-7\n",
    "eggNOG": "#query\tseed_ortholog\tevalue\tscore\teggNOG_OGs\np1\t1.x\t1e-50\t200\tCOG1@1|root,COG1@2|Bacteria\n",
    "matrix": "Orthogroup\ta\tb\tTotal\nOG1\t1\t0\t1\nOG2\t2\t3\t5\n",
    "edges": "a b 1e-30\nb c 1e-9\n",
}


def mutate_text(text, rng):
    """Cells changed, lost or repeated; then perhaps a stray byte, gzip, and a cut."""
    parts = re.split(r"(\s+)", text)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(parts))
        end = start + rng.choice([1, 1, 1, 2, 30])
        parts[start:end] = rng.choice([[rng.choice(CELLS)], [rng.choice(parts)], parts[start:end] * 2])
    data = bytearray("".join(parts).encode())
    if data and rng.random() < 0.1:
        data[rng.randrange(len(data))] = rng.randrange(256)
    if rng.random() < 0.1:
        data = gzip.compress(data, mtime=0)
    return bytes(data[: rng.randint(0, len(data))] if rng.random() < 0.2 else data)


def count_successful_reads(path):
    results = 0
    for read in (read_hits, lambda path: read_assignments(path, needs_families=False)):
        with suppress(InputError):
            results += len(read(path).to_frame()) > 0
    return results


@pytest.mark.parametrize("name", SAMPLES)
def test_readers_survive_mutated_tables(write_file, name):
    rng = random.Random(name)
    assert sum(count_successful_reads(write_file(mutate_text(SAMPLES[name], rng))) for _ in range(25)) > 0


# pyhmmer warns of its own file when it fails to open one.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_readers_survive_mutated_profiles(write_file):
    text = gzip.decompress((TEST_DATA / "assign/profiles.hmm.gz").read_bytes()).decode().partition("//\n")[0] + "//\n"
    with pytest.raises(InputError, match="no ALPH line"):
        ProfileLibrary.read(write_file(text + text.replace("ALPH  amino\n", "")))
    rng, error_count = random.Random(0), 0
    for _ in range(50):
        try:
            ProfileLibrary.read(write_file(mutate_text(text, rng)))
        except InputError:
            error_count += 1
    assert error_count > 0
