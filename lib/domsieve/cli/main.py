"""The `domsieve` command."""

import errno
import gc
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from types import FrameType
from typing import NoReturn

import click

from domsieve.cli.commands.align import run_align
from domsieve.cli.commands.annotate import run_annotate
from domsieve.cli.commands.arcs import run_arcs
from domsieve.cli.commands.assign import run_assign
from domsieve.cli.commands.audit import run_audit
from domsieve.cli.commands.cluster import run_cluster
from domsieve.cli.commands.consistency import run_consistency
from domsieve.cli.commands.flag import run_flag
from domsieve.cli.commands.fold import run_fold
from domsieve.cli.commands.fold_library import run_fold_library
from domsieve.cli.commands.linkers import run_linkers
from domsieve.cli.commands.merge import run_merge
from domsieve.cli.commands.orthogroups import run_orthogroups
from domsieve.cli.commands.orthologs import run_orthologs
from domsieve.cli.commands.rocn import run_rocn
from domsieve.cli.commands.search import run_search
from domsieve.cli.commands.shard import run_shard
from domsieve.cli.commands.tree import run_tree
from domsieve.errors import EngineError, InputError
from domsieve.util.child_processes import kill_child_processes
from domsieve.version import VERSION

_BAD_INPUT, _FAILED, _INTERRUPTED = 2, 1, 130
_GC_THRESHOLD = 100_000


@click.group(
    commands=[
        *(run_annotate, run_assign, run_shard, run_merge, run_tree, run_flag, run_audit),
        *(run_search, run_cluster, run_consistency, run_align, run_orthologs, run_orthogroups, run_arcs, run_linkers),
        *(run_fold_library, run_fold, run_rocn),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(VERSION, message="domsieve %(version)s")
def domsieve() -> None:
    """Tell which homology hits to trust."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    try:
        domsieve.main(arguments, "domsieve", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return _INTERRUPTED
    except InputError as error:
        return _report_error(str(error), _BAD_INPUT)
    except EngineError as error:
        return _report_error(str(error), _FAILED)
    except (MemoryError, OSError, BrokenExecutor) as error:
        return _report_error(_describe_failure(error), _FAILED)
    return 0


def script() -> int:
    """Run `main` as the entry point of a process. Less frequent garbage collection saves about 0.1 s."""
    gc.set_threshold(_GC_THRESHOLD)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, _exit_on_signal)
    status = main()
    gc.freeze()
    return status


def _exit_on_signal(signal_number: int, _frame: FrameType | None) -> NoReturn:
    """Unwind the stack, which removes temporary directories, without waiting for the engines that threads run."""
    kill_child_processes()
    sys.exit(128 + signal_number)


def _describe_failure(error: MemoryError | OSError | BrokenExecutor) -> str:
    if isinstance(error, OSError) and error.errno != errno.ENOMEM:
        return f"The results could not be written: {error}."
    # The system ends a process that takes too much memory with SIGKILL.
    if isinstance(error, BrokenExecutor) and "SIGKILL" not in str(error):
        raise error
    return "Out of memory. Request more memory, or use less input."  # macros.xml looks for its first words.


def _report_error(message: str, status: int) -> int:
    click.echo(f"Error: {message}", err=True)
    return status
