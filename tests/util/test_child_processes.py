"""No search engine or worker process outlives a run that receives a signal."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.clustering.helpers import PROTEOMES
from tests.helpers import ROOT

TIMEOUT_SECONDS = 60
WORKER_SCRIPT = """
import os, pathlib, sys, time
import domsieve.cli.main as cli
from domsieve.util.parallel import map_in_processes
from domsieve.util.parallel import use_threads

def block_worker(directory):
    pathlib.Path(directory, f"started.{os.getpid()}").touch()
    time.sleep(600)

use_threads(2)
cli.main = lambda: map_in_processes(block_worker, [(sys.argv[1],)] * 4, "", 4, 1)
cli.script()
"""


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "timeout"
        time.sleep(0.05)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def start_python(*arguments):
    with subprocess.Popen([sys.executable, *arguments], cwd=ROOT / "lib") as process:
        try:
            yield process
        finally:
            process.kill()


def assert_signal_ends_descendants(process, signal_number):
    descendants = psutil.Process(process.pid).children(recursive=True)
    assert descendants
    try:
        process.send_signal(signal_number)
        expected_status = -signal_number if signal_number == signal.SIGKILL else 128 + signal_number
        assert process.wait(TIMEOUT_SECONDS) == expected_status
        wait_until(lambda: not any(map(is_running, descendants)))
    finally:
        for descendant in filter(is_running, descendants):
            descendant.kill()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("engine", ["diamond", "psiblast"])  # psiblast is started from a thread pool
def test_signal_ends_engine_and_its_children(write_file, monkeypatch, tmp_path, engine, signal_number):
    write_file("#!/bin/sh\n", "bin/makeblastdb").chmod(0o755)
    write_file(f"#!/bin/sh\nsleep 600 &\ntouch '{tmp_path}/started'\nwait\n", f"bin/{engine}").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    options = ["--engine", engine, "--threads", "2", "--out", tmp_path / "out"]
    with start_python("-m", "domsieve", "search", PROTEOMES[0], *options) as process:
        wait_until((tmp_path / "started").exists)
        assert_signal_ends_descendants(process, signal_number)
    if signal_number == signal.SIGTERM:
        assert sorted(path.name for path in tmp_path.iterdir()) == ["bin", "started"]


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_signal_ends_map_in_processes_workers(tmp_path, signal_number):
    with start_python("-c", WORKER_SCRIPT, tmp_path) as process:
        wait_until(lambda: len(list(tmp_path.glob("started.*"))) == 2)
        assert_signal_ends_descendants(process, signal_number)
