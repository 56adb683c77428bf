"""Parallel maps over threads and processes, with one thread limit and optional progress bars."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from operator import length_hint
from typing import Any

import pyarrow as pa
from threadpoolctl import threadpool_limits

from domsieve.util.child_processes import exit_with_parent


def use_threads(count: int) -> None:
    """Limit Arrow, BLAS and domsieve's own loops to `count` threads. Results do not depend on the limit.

    Args:
        count: The maximum number of threads. Until this is called, all cores are used.
    """
    pa.set_cpu_count(count)
    threadpool_limits(count)


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map `function` over `items` on threads, in order. Bounded read-ahead limits memory and work after an error."""
    thread_count = min(pa.cpu_count(), length_hint(items, pa.cpu_count()))
    if thread_count <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(thread_count) as executor:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > 2 * thread_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


is_progress_shown = ContextVar("show_progress", default=False)


def track_progress[Item](items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    """Wrap `items` in a progress bar if the command line enabled them and standard error is a terminal."""
    if not (is_progress_shown.get() and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, description, total, leave=False, delay=1)


def map_in_processes[Result](
    function: Callable[..., Result],
    arguments: Iterable[tuple[Any, ...]],
    description: str,
    total: int,
    min_tasks_per_process: int,
) -> list[Result]:
    """Run `itertools.starmap` on worker processes, for functions that hold the GIL.

    A process takes a second to start, so each must receive `min_tasks_per_process` calls. `arguments` are consumed
    lazily. Each call has one BLAS thread, which makes floating-point sums reproducible.
    """
    from joblib import Parallel, delayed, parallel_config

    process_count = min(pa.cpu_count(), max(total // min_tasks_per_process, 1))
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(process_count, return_as="generator", initializer=exit_with_parent, initargs=(os.getpid(),))
        results = parallel(delayed(function)(*task_arguments) for task_arguments in arguments)
        return list(track_progress(results, description, total))
