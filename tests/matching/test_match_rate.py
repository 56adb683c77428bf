import pytest

from domsieve import InputError
from domsieve.matching.match_rate import validate_match_rate

LABELS = {"description": "genomes", "known_label": "the table"}


def test_validate_match_rate_accepts_exactly_half():
    validate_match_rate(["c", "d"], 4, list("abwxyz"), **LABELS)
    with pytest.raises(InputError, match=r"Only 2 of the 5 genomes .* Not found: c, d, e; the table has a, b, w and 3"):
        validate_match_rate(["c", "d", "e"], 5, list("abwxyz"), **LABELS)


def test_validate_match_rate_accepts_subset_only_if_allowed():
    validate_match_rate(["b", "c", "d"], 4, ["a"], **LABELS)
    with pytest.raises(InputError, match="Only 1 of the 4 genomes"):
        validate_match_rate(["b", "c", "d"], 4, ["a"], allow_subset=False, **LABELS)
