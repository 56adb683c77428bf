"""The check that two inputs use the same identifiers."""

from collections.abc import Collection

from domsieve.errors import InputError, format_list
from domsieve.matching.names import format_near_matches

_EXAMPLE_COUNT = 3


def validate_match_rate(
    unmatched: Collection[str],
    total_count: int,
    known: Collection[str],
    *,
    description: str,
    known_label: str,
    allow_subset: bool = True,
    suggest_matches: bool = False,
    remedy: str = "Use the same identifiers in both.",
) -> None:
    """Reject two inputs when fewer than half of the identifiers of the first were found in the second.

    Args:
        unmatched: The identifiers of the first input that are not in `known`.
        total_count: The number of identifiers of the first input, matched or not.
        known: The identifiers of the second input.
        description: What the message calls the identifiers of the first input, such as "clustered proteins".
        known_label: What the message calls the second input, such as "the FASTA".
        allow_subset: Also accept the inputs when at least half of `known` is matched.
        suggest_matches: Show the most similar known name beside each example. This compares it with all of `known`.
        remedy: The last sentence of the message.

    Raises:
        InputError: The match rate is below one half.
    """
    matched_count = total_count - len(unmatched)
    if 2 * matched_count >= (min(total_count, len(known)) if allow_subset else total_count):
        return
    examples = (
        format_near_matches(unmatched, known, _EXAMPLE_COUNT)
        if suggest_matches
        else format_list(unmatched, _EXAMPLE_COUNT)
    )
    raise InputError(
        f"Only {matched_count:,} of the {total_count:,} {description} are in {known_label}. Not found: {examples}; "
        f"{known_label} has {format_list(known, _EXAMPLE_COUNT) or 'none'}. {remedy}"
    )
