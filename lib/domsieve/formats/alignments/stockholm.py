"""Parse and write Stockholm, the format of Pfam, Rfam and HMMER."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from domsieve.core.alignment import Alignment
from domsieve.errors import InputError
from domsieve.formats.alignments.rows import ParsedAlignment
from domsieve.formats.text import PathLike

HEADER = re.compile(rb"^#[ \t]*STOCKHOLM", re.MULTILINE | re.IGNORECASE)
AUTHOR_MARK = re.compile(rb"\n#=GF[ \t]+AU[ \t]+domsieve[ \t]*\n")

_GAPS = bytes.maketrans(b"._", b"--")  # HMMER takes an underscore for a gap too
_NOT_MARKUP = re.compile(rb"\n[ \t]*[^#\s]")
_ID = re.compile(rb"^#=GF[ \t]+ID[ \t]+(.*\S)", re.MULTILINE)
_ORIGIN = re.compile(rb"\n#=GS[ \t]+(\S+)[ \t]+(OS|AC)[ \t]+(.*\S)")
_GENE = re.compile(rb"\n#=GS[ \t]+(\S+)[ \t]+DE[ \t]+gene:(.*\S)")
_PRODUCT = re.compile(rb"\n#=GS[ \t]+(\S+)[ \t]+DE[ \t]+product:(.*\S)")


def parse_stockholm_id(data: bytes) -> str | None:
    return match[1].decode() if (match := _ID.search(data)) else None


def parse_stockholm(data: bytes) -> ParsedAlignment:
    """Parse one alignment. Genomes, genes and products are read only if domsieve wrote it."""
    body, end, rest = data.partition(b"\n//")
    if not end:
        raise InputError("the closing '//' is missing, so the file may be truncated. Copy it again.")
    if _NOT_MARKUP.search(rest):
        raise InputError(
            "more text follows the closing '//'. Put '# STOCKHOLM 1.0' above each alignment, and other formats in "
            "files of their own."
        )
    rows = ParsedAlignment.from_blocks(line for line in body.split(b"\n") if not line.lstrip().startswith(b"#"))
    rows = replace(rows, rows=[row.translate(_GAPS) for row in rows.rows])
    if not AUTHOR_MARK.search(body):
        return rows
    genes, products = (
        {label.decode(): value.decode() for label, value in pattern.findall(body)} for pattern in (_GENE, _PRODUCT)
    )
    return replace(rows, origins=_parse_origins(body, rows.identifiers), genes=genes, products=products)


def write_stockholm(alignments: Iterable[Alignment], path: PathLike) -> None:
    """Write alignments to one Stockholm file, with names as ID, genomes as OS, and genes and products in DE.

    Args:
        alignments: The alignments, in output order.
        path: The output file.
    """
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        for alignment in alignments:
            labels = [_make_row_label(identifier) for identifier in alignment.identifiers]
            width = max(map(len, labels))
            file.write(f"# STOCKHOLM 1.0\n#=GF ID {' '.join(alignment.name.split())}\n#=GF AU domsieve\n\n")
            for label, (protein, genome) in zip(labels, alignment.origins, strict=False):
                file.write(f"#=GS {label} OS {genome}\n" + ("" if label == protein else f"#=GS {label} AC {protein}\n"))
            for tag, values in (("gene", alignment.genes), ("product", alignment.products)):
                file.writelines(f"#=GS {_make_row_label(name)} DE {tag}:{value}\n" for name, value in values.items())
            file.writelines(f"{label:<{width}} {alignment.get_row(row)}\n" for row, label in enumerate(labels))
            file.write("//\n")


def _parse_origins(body: bytes, labels: list[str]) -> tuple[tuple[str, str], ...]:
    annotations = {(label.decode(), feature): value.decode() for label, feature, value in _ORIGIN.findall(body)}
    if not all((label, b"OS") in annotations for label in labels):
        return ()
    return tuple((annotations.get((label, b"AC"), label), annotations[label, b"OS"]) for label in labels)


def _make_row_label(identifier: str) -> str:
    """Convert an identifier to one word that cannot be parsed as markup or as the terminator."""
    word = "_".join(identifier.split())
    return f"_{word}" if word.startswith(("#", "//")) else word
