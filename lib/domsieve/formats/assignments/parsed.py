"""The options and results that all assignment parsers share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from domsieve import defaults
from domsieve.core.assignments import LABEL_TYPE, SCHEMA

_EXTRA_TYPES = {"name": LABEL_TYPE, "clan": LABEL_TYPE, "may_nest": pa.bool_()}


@dataclass(frozen=True)
class ParseOptions:
    format: defaults.AssignmentFormat
    analysis: str | None
    inclusion_evalue: float


@dataclass(frozen=True)
class ParsedFile:
    """The content of one file."""

    format: str
    """Its name in the summary."""
    blocks: Sequence[pa.Table]
    """Made by `make_block`. Without a `genome` column, the file is one genome."""
    unused_columns: Sequence[str] = ()
    skip_reasons: dict[str, int] = field(default_factory=dict)
    """Counts of rows, by the reason for skipping them."""
    empty_remedy: str = "Check the search's output."
    """The remedy to show if no file has any rows."""
    weak_evalue: float = defaults.WEAK_EVALUE
    is_unfiltered: bool = False
    search_space: float | None = None
    """The stated Z of the search, from which the E-values were converted."""
    may_be_part: bool = False
    """Whether other files may have more rows of its genomes."""
    is_matrix: bool = False
    sequence_file: str | None = None
    """The proteome that was searched, if the file names it."""
    is_finished: bool | None = None
    """Whether its search ran to the end, if the file shows that."""

    @property
    def row_count(self) -> int:
        return sum(map(len, self.blocks))

    def get_labels(self, column: str) -> set[str]:
        chunks = [chunk for rows in self.blocks if column in rows.column_names for chunk in rows[column].chunks]
        return set(pa.chunked_array([chunk.dictionary for chunk in chunks], pa.string()).unique().to_pylist())


def make_block(**columns: pa.Array) -> pa.Table:
    """Cast columns of `SCHEMA`, and optionally `name`, `clan` and `may_nest`, to their storage types."""

    def cast_column(name: str, values: pa.Array) -> pa.Array:
        kind = _EXTRA_TYPES[name] if name in _EXTRA_TYPES else SCHEMA.field(name).type
        return values.dictionary_encode() if kind == LABEL_TYPE else values.cast(kind)

    return pa.table({name: cast_column(name, values) for name, values in columns.items()})


def rescale_evalues(evalues: pa.Array, search_space: float | pa.Array | None) -> pa.Array:
    """Convert E-values computed with `-Z search_space`, and round them to two digits as HMMER does.

    >>> rescale_evalues(pa.array([0.0072, None]), 1e7).to_pylist()
    [2.2e-06, None]
    """
    if search_space is None or search_space == defaults.SEARCH_SPACE:
        return evalues
    factor = pc.coalesce(pc.divide(float(defaults.SEARCH_SPACE), search_space), 1.0)
    encoded = pc.multiply(evalues, factor).dictionary_encode()
    rounded = [float(f"{evalue:.2g}") for evalue in encoded.dictionary.to_pylist()]
    return pa.array(rounded, pa.float64()).take(encoded.indices)
