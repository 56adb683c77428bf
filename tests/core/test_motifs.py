import pytest

from domsieve import InputError, Pattern


@pytest.mark.parametrize(
    ("pattern", "sequence", "matches"),
    [
        ("C-x(2,3)-[DE]-{P}", "ACAADKCAAAEPCAAAEK", ["CAADK", "CAAAEK"]),
        ("<M-x", "MAMA\nMK", ["MA", "MK"]),
        ("K-L>.", "KLKL", ["KL"]),
        ("F-[GK>]", "FAFKF", ["FK", "F"]),
        ("a(2)", "AAA", ["AA", "AA"]),
        ("A-{P}-x", "A\nKL\nAK\nL", []),
    ],
)
def test_pattern_parse_accepts_prosite_syntax(pattern, sequence, matches):
    assert Pattern.parse(pattern).regex.findall(sequence) == matches


@pytest.mark.parametrize("text", ["", "C--D", "C-[DE", "x(3,1)", "C.*D"])
def test_pattern_parse_rejects_invalid_syntax(text):
    with pytest.raises(InputError, match="is not a PROSITE pattern"):
        Pattern.parse(text)
