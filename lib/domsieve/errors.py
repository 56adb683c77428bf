"""Exceptions, warnings and validation of parameters.

Messages name Python parameters in backticks. The command line replaces each by its option.
"""

import os
import sys
import warnings
from collections.abc import Collection, Iterable, Sequence

_PACKAGE_PREFIX = f"{sys.modules['domsieve'].__path__[0]}{os.sep}"


class InputError(ValueError):
    """A problem with a file or a parameter. The message names its location, the cause and the remedy."""


class EngineError(RuntimeError):
    """An external program, such as DIAMOND or BLAST+, is missing or has failed."""


class DomsieveWarning(UserWarning):
    """A result was computed, but a property of the input may make it misleading."""


def warn(message: str) -> None:
    """Issue a `DomsieveWarning`, attributed to the first caller outside this package."""
    warnings.warn(message, DomsieveWarning, stacklevel=2, skip_file_prefixes=(_PACKAGE_PREFIX,))


def format_list(items: Iterable[object], max_count: int = 10) -> str:
    """Join items for a message.

    >>> format_list("abcd", max_count=2)
    'a, b and 2 more'
    """
    texts = [str(item) for item in items]
    suffix = f" and {len(texts) - max_count:,} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + suffix


def format_counted_list(items: Collection[object], max_count: int = 10) -> str:
    """Join items for a note, after their count.

    >>> format_counted_list("abcd", max_count=2)
    '4: a, b and 2 more'
    """
    return f"{len(items):,}: {format_list(items, max_count)}"


def validate_choice(parameter: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"`{parameter}` must be one of {', '.join(choices)}; got {value!r}.")


def validate_minimum(parameter: str, value: float, minimum: float) -> None:
    if not minimum <= value < float("inf"):
        raise InputError(f"`{parameter}` must be finite and >= {minimum:g}; got {value:g}.")


def validate_no_problems(
    noun: str, problems: Sequence[str], valid_count: int, skip_bad: bool, max_count: int = 10
) -> None:
    """Raise one `InputError` that lists all `problems`, unless `skip_bad` is set and a valid input remains."""
    if not problems or (skip_bad and valid_count):
        return
    lines = [*problems[:max_count], *([f"and {len(problems) - max_count:,} more"] if len(problems) > max_count else [])]
    heading = [f"{len(problems):,} {noun} cannot be used:"] if len(problems) > 1 else []
    remedy = f"\nTo continue with the other {valid_count:,}, skip the bad {noun} (`skip_bad`)." if valid_count else ""
    raise InputError("\n  ".join(heading + lines) + remedy)
