"""Deriving genome names from file names, and matching names between inputs."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

from domsieve.errors import InputError, format_list, warn

# Only known extensions are removed, because names contain dots too: GCF_000005845.2, Pinus.lambertiana.
_EXTENSIONS = re.compile(
    r"""(?<=.)(\.(
        gz | bz2 | xz | zst | xlsx? | txt | tsv | csv | tab | tabular | table
        | ref | kofam(scan)? | dat | out | res | results? | hits | assignments
        | fa | faa | fna | fas | fasta | pep | aa | prot | proteins? | gff3? | gb | gbk | gbff | genbank
        | (dom)?(tbl|tab)(out)? | dom | domains | hmm | hmmer | hmmscan | hmmsearch | pfam | pfam_?scan
        | ipr | ips | iprscan | interpro(scan)? | emapper | eggnog | annotations | ass | superfamily
        | aln | afa | mfa | a[23]m | sto | stk | stockholm | clustal | clw | msf | phy | phylip | nex | nexus
        | (rps|psi)?blastp? | m8 | hhr | b6 | outfmt[67] | nwk | newick | nhx | tre | treefile
    ))+$""",
    re.IGNORECASE | re.VERBOSE,
)
# The soft hyphen, zero-width characters and direction marks, which come with text copied from web pages.
_INVISIBLE = re.compile(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060]")
# The dashes and apostrophes that word processors substitute.
_ASCII_PUNCTUATION = str.maketrans("\u2010\u2012\u2013\u2014\u2212\u2018\u2019", "-----''")
_ASSEMBLY = re.compile(r"(?:RS_|GB_)?GC[AF]_(\d{9})(?!\d)")


def strip_extensions(file_name: str) -> str:
    """Remove known file extensions.

    >>> strip_extensions("GCF_000005845.2.faa.domtblout.gz")
    'GCF_000005845.2'
    """
    return _EXTENSIONS.sub("", file_name)


def strip_unique_extensions(file_names: Sequence[str]) -> list[str]:
    """Remove known file extensions, except from names that would then be equal.

    >>> strip_unique_extensions(["a.faa", "b.faa", "b.tsv"])
    ['a', 'b.faa', 'b.tsv']
    """
    stems = {name: strip_extensions(name) for name in file_names}
    counts = Counter(stems.values())
    return [stems[name] if counts[stems[name]] == 1 else name for name in file_names]


def is_assembly_accession(name: str) -> bool:
    """Test whether `name` begins with an NCBI assembly accession."""
    return _ASSEMBLY.match(name) is not None


def unify_spellings(names: Sequence[str], description: str, *, may_be_distinct: bool = False) -> list[str]:
    """Return `names`, with one spelling for those that differ only in white space, Unicode form or typography.

    >>> unify_spellings(["E.  coli", "E. coli", "B.  cereus"], "The genomes")
    ['E. coli', 'E. coli', 'B.  cereus']

    Raises:
        InputError: Two names differ only in letter case, underscores, a space after a period, or a final period.
            With `may_be_distinct`, this is a warning.
    """
    groups = _group_names(dict.fromkeys(names), _normalise_invisible)
    unified = {name: key if len(group) > 1 else name for key, group in groups.items() for name in group}
    variants = _group_names(sorted(set(unified.values())), _normalise_spelling).values()
    if conflicts := [" and ".join(map(repr, group)) for group in variants if len(group) > 1]:
        problem = f"{description} {format_list(conflicts, 5)} look like one name"
        if not may_be_distinct:
            raise InputError(f"{problem}. Spell it one way, or rename one.")
        warn(f"{problem}, but were kept apart. If they are one, spell it one way.")
    return [unified[name] for name in names]


def match_names(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map `names` to `known` names: exactly, else after normalisation, else by assembly. Ambiguous names are omitted.

    >>> match_names(["E coli.faa", "B_subtilis"], ["E_coli", "B_cereus"])
    {'E coli.faa': 'E_coli'}
    """
    unmatched, unmatched_known = set(names), set(known)
    matches = {}
    for key in (
        str,
        _normalise_name,
        _replace_punctuation,
        _normalise_and_replace_punctuation,
        _extract_assembly_number,
    ):
        if not unmatched:
            break
        candidates = _group_names(unmatched_known, key)
        for normalised_name, group in _group_names(unmatched, key).items():
            if known_group := candidates.get(normalised_name):
                if len(group) == len(known_group) == 1:
                    matches[group[0]] = known_group[0]
                unmatched.difference_update(group)
                unmatched_known.difference_update(known_group)
    return dict(sorted(matches.items()))


def validate_unique_leaves(names: Iterable[str], leaves: Iterable[str]) -> None:
    """Raise `InputError` if one of `names` occurs twice in `leaves`. Other duplicates are pruned later."""
    leaf_counts = Counter(leaves)
    if duplicates := sorted({name for name in names if leaf_counts[name] > 1}):
        raise InputError(
            f"In the tree, several leaves are named {format_list(duplicates)}. Make the leaf names unique."
        )


def format_near_matches(names: Iterable[str], known: Iterable[str], max_count: int = 10) -> str:
    """List unmatched `names` for a message, each with the most similar `known` name.

    >>> format_near_matches(["E_colli", "yeast"], ["E_coli"])
    'E_colli (close to E_coli), yeast'
    """
    candidates, labels = sorted(known), sorted(names)
    for index, name in enumerate(labels[:max_count]):
        if near_matches := get_close_matches(name, candidates, n=1, cutoff=0.75):
            labels[index] = f"{name} (close to {near_matches[0]})"
    return format_list(labels, max_count)


def _normalise_invisible(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).translate(_ASCII_PUNCTUATION).split())


def _normalise_spelling(name: str) -> str:
    return _normalise_invisible(name).casefold().replace("_", " ").replace(". ", ".").rstrip(". ")


def _normalise_name(name: str) -> str:
    stem = strip_extensions(_normalise_invisible(name).rstrip("."))
    return re.sub(r"^(RS|GB)_(?=GC[AF]_)", "", stem).replace(" ", "_").casefold()


def _replace_punctuation(name: str) -> str:
    # Galaxy's wrappers of Roary, CheckM2 and OrthoFinder replace punctuation by underscores.
    return re.sub(r"[^\w-]", "_", unicodedata.normalize("NFC", name))


def _normalise_and_replace_punctuation(name: str) -> str:
    return _replace_punctuation(_normalise_name(name))


def _extract_assembly_number(name: str) -> str:
    # RefSeq's and GenBank's copies of an assembly, and its versions, share the nine digits.
    accession = _ASSEMBLY.match(name)
    return accession[1] if accession else name


def _group_names(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups
