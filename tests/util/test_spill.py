import pickle
import subprocess
import sys
import tracemalloc
from tempfile import gettempdir

import numpy as np
import pytest

import domsieve
from domsieve.util import spill


def test_spill_store_round_trips_alignments_in_constant_memory(write_file, monkeypatch):
    monkeypatch.setattr(spill, "_BYTES_IN_MEMORY", 1)
    rows = np.random.default_rng(1).choice(list("ACDEFGHIK-"), (200, 500))
    text = "".join(f">{number}\n{''.join(row)}\n" for number, row in enumerate(rows))
    files = [write_file(f">own\n{'W' * n:-<500}\n{text}", f"{n:02}.afa") for n in range(20, 0, -1)]
    plain = domsieve.read_alignments(files)
    tracemalloc.start()
    spilled = domsieve.read_alignments(files, spool=True)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 3 * rows.size
    for one, other in zip(plain, spilled, strict=True):
        assert (one.name, one.identifiers, one.get_row(0)) == (other.name, other.identifiers, other.get_row(0))


@pytest.mark.parametrize("in_memory", [1, 10**6])
def test_spill_store_values_survive_pickling(in_memory, write_file, monkeypatch):
    monkeypatch.setattr(spill, "_BYTES_IN_MEMORY", in_memory)
    (query,) = pickle.loads(pickle.dumps(domsieve.read_queries(write_file(">a\nMKVL\n>b\nMK-W\n", "a.afa"))))
    assert query.homologues().get_row(1) == "MK-W"


def capture_stdout(script):
    prelude = "from domsieve.util import spill\nspill._BYTES_IN_MEMORY = 1\nstore = spill.SpillStore()\n"
    return subprocess.run([sys.executable, "-c", prelude + script], capture_output=True, text=True)


def test_spill_store_is_safe_after_fork():
    script = """
import os
values = [bytes([number]) * 6000 for number in range(3)]
first, second, third = map(store.store, values)
first()
if not os.fork():
    third()
    os._exit(0)
os.wait()
print(second() == values[1])
"""
    assert capture_stdout(script).stdout == "True\n"


def test_spill_store_reports_full_disk_once():
    script = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
store.store(bytes(100))
"""
    errors = capture_stdout(script).stderr
    assert errors.count("Traceback") == 1
    assert errors.endswith(
        f"File too large (a temporary file in {gettempdir()}). Set TMPDIR to a directory with more free space\n"
    )
