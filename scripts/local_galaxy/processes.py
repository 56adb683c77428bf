"""Background processes that do not outlive the block that started them."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

import psutil

from scripts.local_galaxy.errors import LocalGalaxyError

LOOPBACK = "127.0.0.1"
STARTUP_TIMEOUT_SECONDS = 600
SHUTDOWN_TIMEOUT_SECONDS = 10
POLL_SECONDS = 0.5
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Service:
    process: subprocess.Popen[bytes]
    log: Path

    def check_running(self) -> None:
        if self.process.poll() is not None:
            raise LocalGalaxyError(f"A server ended with status {self.process.returncode}: see {self.log}")

    def wait_for_log(self, text: str) -> None:
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        while text not in self.log.read_text(errors="replace"):
            self.check_running()
            if time.monotonic() > deadline:
                raise LocalGalaxyError(f"A server was not ready after {STARTUP_TIMEOUT_SECONDS} s: see {self.log}")
            time.sleep(POLL_SECONDS)


@contextmanager
def start_service(command: Sequence[str | Path], *, log: Path, environment: Mapping[str, str]) -> Iterator[Service]:
    """Run `command` in the directory of its log, and end it and all its descendants on leaving."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=log.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C reaches only us, so services stop in order.
        )
    try:
        yield Service(process, log)
    finally:
        _terminate_session(process.pid)
        process.wait()


def build_environment(virtual_environment: Path) -> dict[str, str]:
    """The variables for a server that is installed in `virtual_environment`."""
    # Settings meant for another Galaxy would override ours, jobs start slowly without bytecode, and they must
    # find the library beside the tools.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GALAXY_", "PULSAR_", "TOOL_SHED_", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH"))
    }
    return inherited | {
        "VIRTUAL_ENV": str(virtual_environment),
        "PATH": f"{virtual_environment / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }


def _terminate_session(session_id: int) -> None:
    for stop in (signal.SIGTERM, signal.SIGKILL):
        members = _list_session_processes(session_id)
        for member in members:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(stop)
        psutil.wait_procs(members, timeout=SHUTDOWN_TIMEOUT_SECONDS)


def _list_session_processes(session_id: int) -> list[psutil.Process]:
    # Galaxy gives each job a process group of its own, but jobs stay in its session, even if it crashes.
    members = []
    for process in psutil.process_iter():
        with suppress(ProcessLookupError):
            if os.getsid(process.pid) == session_id:
                members.append(process)
    return members


def exit_on_stop_signals() -> None:
    """Turn the first stop signal into SystemExit and ignore the rest, so that clean-up runs to its end."""

    def stop(number: int, _frame: FrameType | None) -> None:
        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, signal.SIG_IGN)
        raise SystemExit(128 + number)

    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, stop)


def find_free_port(port: int = 0) -> int:
    """Return `port` if it is free on the loopback interface; 0 stands for any free port."""
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise LocalGalaxyError(f"Cannot listen on port {port}; choose another with PORT=. {error}") from error
