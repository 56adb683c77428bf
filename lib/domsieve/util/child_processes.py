"""Child processes that do not outlive this process, even if it receives SIGKILL."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE, CompletedProcess, Popen
from threading import Event, Thread
from typing import IO

# Blocks until its standard input is closed, as the kernel does when this process dies, then kills its process group.
_WATCHDOG_COMMAND = ("/bin/sh", "-c", "read -r line; kill -s KILL 0")
_POLL_INTERVAL_SECONDS = 0.2

_watchdog_pipes: set[IO[bytes]] = set()
_shutdown = Event()


def run_child_process(command: Sequence[str], directory: Path, environment: Mapping[str, str]) -> CompletedProcess[str]:
    """Run `command` in a watchdog's process group, which also holds the children of a wrapper script."""
    with (
        Popen(_WATCHDOG_COMMAND, stdin=PIPE, bufsize=0, process_group=0) as watchdog,
        Popen(
            command,
            cwd=directory,
            env=environment,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            errors="replace",
            process_group=watchdog.pid,
        ) as child,
    ):
        assert watchdog.stdin is not None
        try:
            _watchdog_pipes.add(watchdog.stdin)
            if _shutdown.is_set():
                watchdog.stdin.close()
            stdout, stderr = child.communicate()
        finally:
            watchdog.stdin.close()
            _watchdog_pipes.discard(watchdog.stdin)
    return CompletedProcess(command, child.returncode, stdout, stderr)


def kill_child_processes() -> None:
    """Kill every current and future command of `run_child_process`, in all threads. Call it only before exiting."""
    _shutdown.set()
    for pipe in _watchdog_pipes.copy():
        pipe.close()


def exit_with_parent(parent_pid: int) -> None:
    """Start a thread that ends the calling worker process once `parent_pid` is no longer its parent."""

    def poll_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_POLL_INTERVAL_SECONDS)
        os._exit(1)

    Thread(target=poll_parent, daemon=True).start()
