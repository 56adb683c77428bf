"""Cutting of proteins into pieces, for clustering by domain."""

from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd
import pyarrow as pa

from domsieve import defaults
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.errors import InputError, validate_minimum
from domsieve.linkers.domains import Domains, Span, group_by_protein
from domsieve.linkers.prediction import Linkers


@dataclass(frozen=True, eq=False)
class Pieces:
    proteins: Proteins
    """The pieces' sequences, ready for `search_proteins`."""
    table: pd.DataFrame
    """`piece protein start end domains genome`."""
    notes: Notes

    def __repr__(self) -> str:
        return f"<{len(self.table):,} pieces>"


def cut_proteins(
    *, domains: Domains | None = None, linkers: Linkers | None = None, min_piece: int = defaults.MIN_PIECE_LENGTH
) -> Pieces:
    """Cut proteins between their known domains, at their predicted linkers, or both.

    Every residue is in exactly one piece. A piece is named ``protein/start-end``; an uncut protein keeps its name.

    Args:
        domains: Each domain becomes a piece, with its short flanks. Nested domains and arrays of short repeats are
            not separated.
        linkers: Cut at their summits, in descending probability. With `domains`, only unannotated regions are cut.
        min_piece: The minimum length, in residues, of a piece without a known domain.

    Returns:
        The pieces' sequences and their 1-based, inclusive positions.

    Raises:
        InputError: Both inputs are missing or they belong to different proteins, or a piece's name is in use.
    """
    validate_minimum("min_piece", min_piece, 1)
    source = domains or linkers
    if source is None or (linkers and linkers.proteins is not source.proteins):
        raise InputError("Cutting needs domains or linkers; if both, of the same proteins.")
    proteins = source.proteins
    spans_by_protein = domains.get_spans(min_piece) if domains else {}
    summits = {}
    if linkers:
        ranked = linkers.segments.sort_values("probability", ascending=False, kind="stable")
        summits = group_by_protein(ranked[["protein_index", "summit"]])

    rows = []
    for protein_index, (name, genome, sequence) in enumerate(
        zip(proteins.names, proteins.genomes, proteins.sequences, strict=True)
    ):
        spans = _tile_protein(spans_by_protein.get(protein_index, []), len(sequence), min_piece)
        protein_summits = [summit for (summit,) in summits.get(protein_index, [])]
        spans = [piece for span in spans for piece in _split_at_summits(span, protein_summits, min_piece)]
        for start, stop, families in spans:
            piece = f"{name}/{start + 1}-{stop}" if len(spans) > 1 else name
            rows.append((piece, name, start + 1, stop, " ~ ".join(families) or None, genome, sequence[start:stop]))
    table = pd.DataFrame(rows, columns=["piece", "protein", "start", "end", "domains", "genome", "sequence"])
    if len(duplicate_names := table.loc[table.duplicated(["piece", "genome"]), "piece"]):
        raise InputError(
            f"A piece would be called {duplicate_names.iloc[0]}, as a protein already is. Rename that protein."
        )

    # Genes are omitted; otherwise the pieces of a protein would count as isoforms.
    records = [table["piece"], table["genome"], table["sequence"], pa.nulls(len(table))]
    notes: Notes = {
        "pieces": len(table),
        "proteins cut": int(((table["start"] == 1) & (table["piece"] != table["protein"])).sum()),
        "shortest piece without a domain": min_piece,
    }
    table = table.drop(columns="sequence").astype({"domains": "str"})
    return Pieces(Proteins.from_arrow(pa.table(records, ["protein", "genome", "sequence", "gene"])), table, notes)


def _tile_protein(units: list[Span], length: int, min_piece: int) -> list[Span]:
    """Extend `units` to cover the protein. A gap of at least `min_piece` becomes a span; a shorter one is halved."""
    spans, covered = [], 0
    for unit in [*units, Span(length, length)]:
        if unit.start - covered >= min_piece or not units:
            spans.append(Span(covered, unit.start))
        spans.append(unit)
        covered = unit.stop
    spans.pop()
    edges = [0, *((left.stop + right.start) // 2 for left, right in pairwise(spans)), length]
    return [Span(*edge, span.families) for edge, span in zip(pairwise(edges), spans, strict=True)]


def _split_at_summits(span: Span, summits: list[int], min_piece: int) -> list[Span]:
    if span.families:
        return [span]
    edges = [span.start, span.stop]
    for summit in summits:
        index = bisect(edges, summit)
        if 0 < index < len(edges) and min(summit - edges[index - 1], edges[index] - summit) >= min_piece:
            edges.insert(index, summit)
    return [Span(*edge) for edge in pairwise(edges)]
