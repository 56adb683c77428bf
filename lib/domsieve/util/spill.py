"""Storage for values that together may not fit in memory."""

import os
import pickle
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from io import BufferedRandom
from tempfile import TemporaryFile, gettempdir
from typing import Any

_BYTES_IN_MEMORY = 2**26


class SpillStore:
    """A store that keeps its first values in memory, and spills the rest to an anonymous temporary file.

    >>> fetch = SpillStore().store([1, 2])
    >>> fetch()
    [1, 2]
    """

    def __init__(self) -> None:
        self._size = 0

    @cached_property
    def file(self) -> BufferedRandom:
        file = TemporaryFile("w+b")  # noqa: SIM115
        weakref.finalize(self, file.raw.close)  # closing the raw file skips a second flush to a full disk
        return file

    def store[Value](self, value: Value) -> Callable[[], Value]:
        """Pickle `value`, and return a function that loads it."""
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self._size += len(pickled)
        if self._size <= _BYTES_IN_MEMORY:
            return partial(pickle.loads, pickled)
        try:
            start = self.file.tell()
            self.file.write(pickled)
            self.file.flush()
        except OSError as error:
            remedy = "Set TMPDIR to a directory with more free space"
            raise OSError(error.errno, f"{error.strerror} (a temporary file in {gettempdir()}). {remedy}") from None
        return _SpilledValue(self, start, len(pickled))


@dataclass(frozen=True)
class _SpilledValue:
    spill_store: SpillStore
    start: int
    size: int

    def __call__(self) -> Any:
        return pickle.loads(self._read_pickle())

    def __reduce__(self) -> tuple[Any, ...]:
        """Include the value in a pickle, because the temporary file does not outlive this process."""
        return partial, (pickle.loads, self._read_pickle())

    def _read_pickle(self) -> bytes:
        # Threads and forked processes share the file offset, so `pread` is required.
        return os.pread(self.spill_store.file.fileno(), self.size, self.start)


class LazySequence[Value](Sequence[Value]):
    """A sequence that calls an element's fetcher on every access.

    >>> list(LazySequence([list, tuple]))
    [[], ()]
    """

    def __init__(self, fetchers: Sequence[Callable[[], Value]]) -> None:
        self._fetchers = fetchers

    def __len__(self) -> int:
        return len(self._fetchers)

    def __getitem__(self, index: Any) -> Any:
        return LazySequence(self._fetchers[index]) if isinstance(index, slice) else self._fetchers[index]()
