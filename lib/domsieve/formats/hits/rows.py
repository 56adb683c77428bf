"""Parsing of hit table rows into typed columns, and recovery of PSI-BLAST rounds from the row order."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from domsieve.core.hits import DOMAIN_EVALUE, POSITIONS, Hits
from domsieve.errors import InputError
from domsieve.formats.cells import Cells, unescape_formulas
from domsieve.formats.hits.layout import CONVERGED, UNNAMED, Layout
from domsieve.formats.table import Table
from domsieve.formats.text import Text

_NAMES = {"query": "query", "target": "target"}
_NAMES |= {f"{side}_{kind}": kind for side in ("query", "target") for kind in ("genome", "gene")}
_DECIMALS = {
    "domain_evalue": "an E-value",
    "evalue": "an E-value",
    "score": "a score",
    "identity": "an identity of 0 to 100",
    UNNAMED: "a number",
}
_LIMITS = {
    "domain_evalue": (0, 1e308),
    "evalue": (0, 1e308),
    "score": (-1e308, 1e308),
    UNNAMED: (-1e308, 1e308),
    "identity": (0, 100),
}
_INTEGER_LIMITS = (0, 2**31)
# Comments, quotes and padding need the general table reader.
_NOT_PLAIN = (b"#", b'"')


_SAMPLE_ROWS = 10_000
_MIN_REPEATED_PAIRS = 50
_MAX_REPEATED_FRACTION = 0.02


def read_rows(table: Table, layout: Layout, roles: Collection[str], start: int) -> pa.Table:
    """Parse the columns of `roles` that `layout` has, from byte offset `start`, in file order."""
    indices = {role: index for role, index in layout.columns.items() if role in roles}
    plain = _parse_plain_rows(table.text, start, indices) if table.delimiter == "\t" else None
    if plain is not None:
        return plain

    def convert(cells: Cells) -> pa.Table:
        # DIAMOND's --unal gives a query without hits a row of placeholders.
        cells = cells.drop_rows(pc.equal(cells.get_raw(indices["target"]), "*").to_numpy(zero_copy_only=False))
        return pa.table({role: _parse_column(cells, role, index) for role, index in indices.items()})

    min_width = max(layout.columns.values()) + 1
    return pa.concat_tables(
        table.read(convert, min_width=min_width, header=layout.header, skip=(CONVERGED,), start=start)
    )


def drop_insignificant_domains(rows: pa.Table) -> pa.Table:
    """Keep each pair's best domain and those within HMMER's inclusion threshold. HMMER lists all domains."""
    keys = pc.binary_join_element_wise(rows["query"], rows["target"], "\t")
    pair, evalues = keys.combine_chunks().dictionary_encode().indices.to_numpy(), rows["domain_evalue"].to_numpy()
    best = np.full(len(rows), np.inf)
    np.minimum.at(best, pair, evalues)
    return rows.filter(evalues <= np.maximum(best[pair], DOMAIN_EVALUE))


def infer_round_numbers(rows: pd.DataFrame) -> NDArray[np.int64]:
    """Infer each row's 1-based round. `rows` has query, target, evalue and any positions, in the file's order.

    A round lists each target once, best first, and a target's alignments together, best first.
    """
    previous = rows.shift()
    same_query = rows["query"] == previous["query"]
    same_pair = same_query & (rows["target"] == previous["target"])
    best_so_far = rows["evalue"].groupby((~same_pair).cumsum()).cummin().shift()
    compared = [name for name in POSITIONS if name in rows]
    repeats = (rows[compared] == previous[compared]).all(axis=1) & bool(compared)
    opens_target = ~same_pair | (rows["evalue"] < best_so_far) | repeats

    target_rows = rows[opens_target]
    before = target_rows.shift()
    first_target = target_rows["target"].groupby(target_rows["query"]).transform("first")
    starts_over = (target_rows["evalue"] < before["evalue"]) | (target_rows["target"] == before["target"])
    # When every E-value is 0, only the return of the first target shows the new round.
    starts_over |= (target_rows["evalue"] == before["evalue"]) & (target_rows["target"] == first_target)
    opens_round = (starts_over & same_query[opens_target]).reindex(rows.index, fill_value=False)
    return np.asarray(opens_round.groupby(rows["query"]).cumsum() + 1, np.int64)


def validate_round_order(rows: pd.DataFrame, rounds: NDArray[np.int64], label: str) -> None:
    """Reject a reordered PSI-BLAST table, in which an inferred round lists one alignment several times."""
    if not {"qstart", "tstart"} <= set(rows):
        return
    pairs = rows[["query", "target"]].assign(round=rounds)
    repeat_count = pairs.assign(qstart=rows["qstart"], tstart=rows["tstart"]).duplicated().sum()
    if repeat_count > _MAX_REPEATED_FRACTION * len(rows):
        raise InputError(
            f"{label}: PSI-BLAST's rounds are known only from the order of the rows, and these were sorted or "
            "reordered. Provide the table as PSI-BLAST wrote it."
        )


def has_repeated_rounds(hits: Hits, is_expected: bool) -> bool:
    """Test whether most queries list their targets twice. Unless `is_expected`, require a minimum pair count."""
    if "evalue" not in hits.measures:
        return False
    head = slice(_SAMPLE_ROWS)
    rows = pd.DataFrame(
        {"query": hits.query[head], "target": hits.target[head], "evalue": hits.measures["evalue"][head]}
    )
    rounds = infer_round_numbers(rows)
    first, second = (
        np.unique((rows["query"].astype(np.int64) * len(hits.names) + rows["target"])[rounds == n]) for n in (1, 2)
    )
    repeated = int(np.isin(first, second).sum())
    return repeated > 0.6 * len(first) and (is_expected or repeated >= _MIN_REPEATED_PAIRS)


def select_round(hits: Hits, requested_round: int | None) -> Hits:
    """Select each query's `requested_round`, or its last if it converged earlier or none is requested."""
    rows = pd.DataFrame({"query": hits.query, "target": hits.target, **hits.measures}, copy=False)
    rounds = infer_round_numbers(rows)
    validate_round_order(rows, rounds, hits.label)
    last = pd.Series(rounds).groupby(hits.query).transform("max").to_numpy()
    is_kept = rounds == np.minimum(last, requested_round or last)
    measures = {name: values[is_kept] for name, values in hits.measures.items()}
    notes = hits.notes | {"PSI-BLAST round": f"{requested_round or 'the last'}, of up to {last.max()}"}
    return replace(hits, query=hits.query[is_kept], target=hits.target[is_kept], measures=measures, notes=notes)


def _parse_plain_rows(text: Text, start: int, indices: dict[str, int]) -> pa.Table | None:
    """Parse unedited rows with Arrow's CSV parser, which is three times as fast. Return None for any others."""
    if indices.keys() <= _NAMES.keys():
        return None
    if any(text.data.find(marker, start) >= 0 for marker in _NOT_PLAIN):
        return None
    types = {
        f"f{index}": pa.string() if role in _NAMES else pa.float64() if role in _DECIMALS else pa.int32()
        for role, index in indices.items()
    }
    try:
        rows = csv.read_csv(
            pa.BufferReader(pa.py_buffer(text.data)[start:]),
            csv.ReadOptions(use_threads=False, block_size=min(len(text.data), 2**30), autogenerate_column_names=True),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[], check_utf8=False),
        )
    except (pa.ArrowInvalid, pa.ArrowKeyError):
        return None
    columns = dict(zip(indices, rows.columns, strict=True))
    if b" " in text.data:
        columns |= {role: pc.utf8_trim_whitespace(columns[role]) for role in indices if role in _NAMES}
    if b"'" in text.data:
        columns |= {role: unescape_formulas(columns[role]) for role in indices if role in _NAMES}
    is_valid = len(rows) > 0 and all(_is_valid_column(role, values) for role, values in columns.items())
    return pa.table(columns) if is_valid else None


def _is_valid_column(role: str, values: pa.ChunkedArray) -> bool:
    if role in _NAMES:
        return bool(pc.binary_length(values).to_numpy().min() > 0)
    minimum, maximum = _LIMITS.get(role, _INTEGER_LIMITS)
    numbers = values.to_numpy()
    return bool(minimum <= numbers.min() and numbers.max() <= maximum)  # NaN fails both


def _parse_column(cells: Cells, role: str, index: int) -> pa.Array:
    if role in _NAMES:
        return cells.parse_names(index, _NAMES[role])
    description = _DECIMALS.get(role, "a length" if role.endswith("len") else "a position")
    if role == "evalue":
        values = cells.parse_evalues(index)
    else:
        values = (
            cells.parse_numbers(index, description, is_small=role == "identity")
            if role in _DECIMALS
            else cells.parse_integers(index, description)
        )
    minimum, maximum = _LIMITS.get(role, _INTEGER_LIMITS)
    cells.validate_cells(
        index, pc.and_(pc.greater_equal(values, minimum), pc.less_equal(values, maximum)).fill_null(False), description
    )
    return values
