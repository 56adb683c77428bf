"""What the command says when the machine, not the input, is at fault."""

import errno
import os
import signal
from concurrent.futures import BrokenExecutor

import pytest
from joblib import Parallel, delayed

from tests.cli.test_output_directory import flag_in_a_process
from tests.helpers import ROOT

OUT_OF_MEMORY = "Error: Out of memory. Request more memory, or use less input.\n"


@pytest.fixture
def run_tree_with(run_cli, monkeypatch):
    def call(step):
        monkeypatch.setattr("domsieve.cli.genome_options.GenomeOptions.read_inputs", lambda options: step())
        return run_cli("tree", ROOT / "test-data" / "example.tsv.gz")

    return call


def make_raiser(error):
    def step():
        raise error

    return step


def kill_worker():
    Parallel(2)([delayed(signal.raise_signal)(signal.SIGKILL)])


@pytest.mark.parametrize("step", [make_raiser(MemoryError()), make_raiser(OSError(errno.ENOMEM, "")), kill_worker])
def test_main_reports_out_of_memory(run_tree_with, step):
    outcome = run_tree_with(step)
    assert (outcome.status, outcome.stderr) == (1, OUT_OF_MEMORY)


def test_main_tells_full_disk_from_out_of_memory(run_tree_with):
    outcome = run_tree_with(make_raiser(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))))
    assert outcome.status == 1
    assert "could not be written: [Errno 28] No space left" in outcome.stderr


def test_main_tells_crashed_worker_from_out_of_memory(run_tree_with):
    with pytest.raises(BrokenExecutor):
        run_tree_with(make_raiser(BrokenExecutor("The exit codes of the workers are {SIGSEGV(-11)}")))


def test_script_leaves_no_files_after_sigterm(tmp_path):
    stop = "import domsieve.formats.tsv as tsv; tsv.write_summary = lambda *_: os.kill(os.getpid(), 15)"
    assert flag_in_a_process(tmp_path / "out", stop).returncode == 128 + signal.SIGTERM
    assert not (tmp_path / "out").exists()


def test_command_rejects_repeated_file_option(run_cli, write_file):
    path = write_file("genome,family\na,x\n")
    result = run_cli("flag", path, "--family-map", path, "--family-map", path)
    assert result.status == 2
    assert "--family-map takes one file, but was given 2 times" in result.stderr
