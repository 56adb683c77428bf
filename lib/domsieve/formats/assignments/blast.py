"""Assignments from rpsblast, whose subjects are families, and from PSI-BLAST, whose queries are."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions, make_block
from domsieve.formats.hits.layout import CONVERGED, find_blast_layout
from domsieve.formats.hits.rows import infer_round_numbers, read_rows, validate_round_order
from domsieve.formats.table import Table

_CDD_PROFILE = re.compile(r"CDD:\d+|gnl\|(CDD|Cdd|COG)\|\w+|(pfam|smart|cd|COG|KOG|PRK|TIGR)\d+")
_RPSBLAST = {"query": "protein", "target": "family", "qstart": "start", "qend": "end"}
_PSIBLAST = {"target": "protein", "query": "family", "tstart": "start", "tend": "end"}
_ROLES = ("query", "target", "qstart", "qend", "tstart", "tend", "evalue", "score")


def matches_format(table: Table) -> bool:
    return find_blast_layout(table) is not None


def parse_table(table: Table, options: ParseOptions) -> ParsedFile:
    layout = find_blast_layout(table)
    assert layout is not None
    if "evalue" not in layout.columns:
        raise table.text.make_error("this BLAST table has no evalue column. Use the 12 standard columns.")
    hits = read_rows(table, layout, _ROLES, layout.start)
    if _is_rpsblast(table, hits, options):
        return ParsedFile("rpsblast", _convert_hits(hits, _RPSBLAST), is_unfiltered=True)
    selected_hits = hits.filter(_mask_decisive_rounds(hits.to_pandas(), options.inclusion_evalue, table.text.label))
    skip_reasons = {"the same hit in another round": len(hits) - len(selected_hits)}
    return ParsedFile(
        "PSI-BLAST", _convert_hits(selected_hits, _PSIBLAST), skip_reasons=skip_reasons, is_unfiltered=True
    )


def _convert_hits(hits: pa.Table, sides: dict[str, str]) -> list[pa.Table]:
    roles = sides | {"evalue": "evalue", "score": "score"}
    present = [name for name in roles if name in hits.column_names]
    return [make_block(**{roles[name]: hits[name] for name in present})]


def _is_rpsblast(table: Table, hits: pa.Table, options: ParseOptions) -> bool:
    if options.format != "auto":
        return options.format == "rpsblast"
    comments = " ".join(line.cells[0] for line in table.comments)
    if "# PSIBLAST" in comments or CONVERGED.encode() in table.text.data:
        return False
    subjects = pc.unique(hits["target"][:1000]).to_pylist()
    if "# RPS" in comments or all(map(_CDD_PROFILE.fullmatch, subjects)):
        return True
    raise table.text.make_error(
        "this BLAST table does not show which side is the family. Set `format`: rpsblast if "
        "the subjects are families, or psiblast if the queries are."
    )


def _mask_decisive_rounds(hits: pd.DataFrame, inclusion_evalue: float, label: str) -> NDArray[np.bool_]:
    """Select each pair's rows from the first round in which it passes `inclusion_evalue`, or else from its last.

    After that round the protein is part of the profile and scores itself.
    """
    round_numbers = infer_round_numbers(hits)
    validate_round_order(hits, round_numbers, label)
    rounds = pd.Series(round_numbers)
    pair = hits.groupby(["query", "target"], sort=False).ngroup()
    first_passing = rounds.where(hits["evalue"] <= inclusion_evalue).groupby(pair).transform("min")
    return (rounds == first_passing.fillna(rounds.groupby(pair).transform("max"))).to_numpy()
