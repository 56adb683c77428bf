import pytest

from domsieve import InputError
from domsieve.matching.names import match_names, strip_extensions, unify_spellings


@pytest.mark.parametrize(
    ("name", "leaf"),
    [
        ("E coli", "E_coli"),
        ("E_coli.faa", "E_coli"),
        ("E. coli (K-12).faa", "E._coli__K-12_"),
        ("E. coli (K-12).fasta", "E__coli__K-12__fasta"),
        ("Cafe\u0301", "Café"),
        ("GCF_000005845.2", "RS_GCF_000005845.2"),
        ("GCF_000005845.2_ASM584v2_protein", "GB_GCA_000005845.1"),
    ],
)
def test_match_names_accepts_spelling_variants(name, leaf):
    assert match_names([name, "yeast"], [leaf, "human"]) == {name: leaf}


def test_match_names_omits_ambiguous_names():
    assert match_names(["E coli.faa"], ["E_coli", "E coli"]) == {}
    assert match_names(["E coli", "E_coli.faa"], ["E_coli"]) == {}
    assert match_names(["strain+", "strain*"], ["strain_"]) == {}
    assert match_names(["strain_res"], ["strain"]) == {}


def test_match_names_prefers_exact_match():
    assert match_names(["E coli", "E_coli"], ["E_coli"]) == {"E_coli": "E_coli"}


def test_strip_extensions_keeps_inner_dots():
    assert strip_extensions("Pinus.lambertiana.emapper.annotations.gz") == "Pinus.lambertiana"


@pytest.mark.parametrize("variant", ["O'Neil K\u201312", "O\u2019Neil K\u201112", "O'Ne\u00adil K-12\u200e"])
def test_unify_spellings_merges_typographic_variants(variant):
    assert unify_spellings([variant, "O'Neil K-12"], "The genomes") == ["O'Neil K-12"] * 2


def test_unify_spellings_rejects_missing_space_after_period():
    with pytest.raises(InputError, match="look like one name"):
        unify_spellings(["E.coli", "E. coli"], "The genomes")
