"""An exclusive lock on an output directory, which the kernel releases when its process exits."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from domsieve.errors import InputError

LOCK = ".domsieve.lock"
_LOCKING_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def lock_directory(directory: Path) -> Iterator[bool]:
    """Yield whether the lock is held: some cluster file systems have no locks. Raise if another run holds it."""
    path = directory / LOCK
    with path.open("ab") as file:  # NFS grants an exclusive lock only on a file that is open for writing.
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The previous holder may have unlinked the file between open() and flock().
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                raise BlockingIOError
            is_locked = True
        except (BlockingIOError, FileNotFoundError):
            raise InputError(
                f"{directory} is in use by another domsieve run. Wait for it, or choose another --out directory."
            ) from None
        except OSError as error:
            if error.errno not in _LOCKING_UNSUPPORTED:
                raise
            is_locked = False
        try:
            yield is_locked
        finally:
            path.unlink(missing_ok=True)
