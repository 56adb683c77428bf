"""Writing the query-template alignments of fold recognition as text."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from domsieve.formats.text import PathLike

_BLOCK_WIDTH = 80


def write_pairwise(alignments: pd.DataFrame, path: PathLike) -> None:
    """Write alignments in blocks, with each protein's secondary structure beside its sequence.

    Args:
        alignments: `FoldHits.alignments`.
        path: The output file.
    """
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        for hit in alignments.itertuples():
            file.writelines(f"{line}".rstrip() + "\n" for line in _format_alignment(hit))


def _format_alignment(hit: Any) -> Iterator[str]:
    genome, label = (f" ({text})" if text else "" for text in (hit.query_genome, hit.target_class))
    yield f"# {hit.query}{genome} against {hit.target}{label}"
    if hit.fold_name or hit.superfamily_name:
        yield f"# fold: {hit.fold_name or '-'}; superfamily: {hit.superfamily_name or '-'}"
    yield (
        f"# E-value {hit.evalue:.2g} ({hit.grade}), score {hit.score:.1f}, {hit.aligned} pairs, "
        f"{hit.identity:.0f}% identical"
    )
    yield ""
    for start in range(0, len(hit.query_row), _BLOCK_WIDTH):
        block = slice(start, start + _BLOCK_WIDTH)
        identity_marks = (
            "|" if a == b else " " for a, b in zip(hit.query_row[block], hit.target_row[block], strict=True)
        )
        yield f"{'predicted':16}{hit.predicted_structure[block]}"
        yield _format_numbered_row("query", hit.query_row, range(hit.qstart, hit.qend + 1), block)
        yield f"{'':16}{''.join(identity_marks)}"
        yield _format_numbered_row("template", hit.target_row, hit.target_residues.split(), block)
        yield f"{'observed':16}{hit.observed_structure[block]}"
        yield ""


def _format_numbered_row(label: str, row: str, residue_ids: Sequence[object], block: slice) -> str:
    """Format one block of `row` between the numbers of its first and last residues."""
    start, stop = (len(row[:end].replace("-", "")) for end in (block.start, block.stop))
    first, last = (residue_ids[start], residue_ids[stop - 1]) if start < stop else ("", "")
    return f"{label:8}{first!s:>7} {row[block]} {last}"
