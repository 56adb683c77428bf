"""Hits between proteins, and checks that a search was a complete all-against-all search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from domsieve.core.notes import Notes
from domsieve.errors import warn
from domsieve.util.arrays import find_unique

POSITIONS: Final = ("qstart", "qend", "tstart", "tend")
MEASURES: Final[Mapping[str, type[np.number[Any]]]] = {
    "evalue": np.float64,
    "score": np.float64,
    "identity": np.float32,
    **dict.fromkeys(POSITIONS, np.int32),
}
"""The optional columns of a hit. A higher score is better; identity is in percent; positions are 1-based."""

DOMAIN_EVALUE: Final = 0.01
"""HMMER's inclusion threshold for the domains of a hit."""

COMMON_TARGET_CAPS: Final = (2, 3, 5, 10, 20, 25, 50, 100, 150, 200, 250, 300, 500, 1000, 2000, 5000)
_MIN_CAPPED_QUERIES = 5
_PROBED_QUERY_COUNT = 20
_MIN_TARGETS = 10


@dataclass(frozen=True, eq=False)
class Hits:
    """The rows of a search in input order, from `read_hits` or `search_proteins`.

    A pair may have several rows, and a protein may hit itself.
    """

    names: pa.Array
    """The sorted protein identifiers. One that is in several genomes is listed once for each."""
    query: NDArray[np.int32]
    """Each row's query, as an index into `names`."""
    target: NDArray[np.int32]
    measures: Mapping[str, NDArray[Any]]
    """Those of `MEASURES` that the source has, without missing values."""
    genomes: pa.Array | None = None
    """The genome of each of `names`."""
    lengths: NDArray[np.int32] | None = None
    """The length of each of `names`; 0 where it is not known."""
    label: str = "the hits"
    """The source, for messages."""
    notes: Notes = field(default_factory=dict)
    genes: pa.Array | None = None
    """The gene of each of `names`."""

    def __len__(self) -> int:
        return len(self.query)

    def __repr__(self) -> str:
        return f"<{len(self):,} hits among {len(self.names):,} proteins>"

    def to_arrow(self) -> pa.Table:
        """Return the available columns of hits.tsv, with dictionary-encoded names."""
        sides = {"query": self.query, "target": self.target}
        columns = {side: pa.DictionaryArray.from_arrays(codes, self.names) for side, codes in sides.items()}
        columns |= {name: self.measures[name] for name in MEASURES if name in self.measures}
        if self.lengths is not None:
            columns |= {"qlen": self.lengths[self.query], "tlen": self.lengths[self.target]}
        for kind, values in (("genome", self.genomes), ("gene", self.genes)):
            if values is not None:
                for side, codes in sides.items():
                    columns[f"{side}_{kind}"] = pa.DictionaryArray.from_arrays(codes, values)
        return pa.table(columns)

    def to_frame(self) -> pd.DataFrame:
        """Return the available columns of hits.tsv."""
        table = self.to_arrow()
        plain = [pa.field(column.name, getattr(column.type, "value_type", column.type)) for column in table.schema]
        frame: pd.DataFrame = table.cast(pa.schema(plain)).to_pandas()
        return frame


def detect_target_cap(targets_per_query: NDArray[np.intp], queries_per_target: NDArray[np.intp]) -> int | None:
    """Return the number of targets at which the search truncated many queries, or None.

    >>> detect_target_cap(np.array([25] * 9 + [3]), np.array([9] * 20 + [4] * 12))
    25
    """
    cap = int(targets_per_query.max())
    # Where self hits were removed afterwards, most lists are one shorter.
    capped_count = np.count_nonzero(targets_per_query >= max(cap - 1, 2))
    below_cap_count = np.count_nonzero(targets_per_query >= max(cap - 5, 2)) - capped_count
    has_spike = capped_count > 2 * below_cap_count or (cap in COMMON_TARGET_CAPS and capped_count > below_cap_count)
    # A family whose members all find one another also gives many lists of one length, and so do all pairs.
    is_complete = queries_per_target.max() == cap or cap >= np.count_nonzero(queries_per_target) - 1
    return cap if has_spike and capped_count >= _MIN_CAPPED_QUERIES and not is_complete else None


def warn_if_capped(hits: Hits, harm: str = "splits large families under every method but single linkage") -> None:
    """Warn if many queries stop at the same round number of targets."""
    rows = np.bincount(hits.query, minlength=len(hits.names))
    is_probe = np.zeros(len(rows), bool)
    is_probe[np.argsort(rows, kind="stable")[-_PROBED_QUERY_COUNT:]] = True
    # Counting every query's targets means sorting all rows, so the queries with most rows are tested first.
    max_target_count = np.bincount(_find_unique_pairs(hits, is_probe.take(hits.query))[0]).max()
    if not {max_target_count, max_target_count + 1} & set(COMMON_TARGET_CAPS):  # self hits may have been removed
        return
    targets, queries = (np.bincount(side) for side in _find_unique_pairs(hits, slice(None)))
    if not (cap := detect_target_cap(targets, queries)):
        return
    capped_count = np.count_nonzero(targets == cap)
    warn(
        f"The search was capped: {capped_count:,} queries stop at {cap} hits, which {harm}. Search again with "
        "`domsieve search`, DIAMOND's -k 0, or a large -max_target_seqs (BLAST) or --max-seqs (MMseqs2)."
    )


def warn_if_one_sided(hits: Hits) -> None:
    """Warn if hardly any target is also a query."""
    is_query, is_target = np.zeros((2, len(hits.names)), bool)
    is_query[hits.query] = is_target[hits.target] = True
    if is_target.sum() < _MIN_TARGETS or (is_query & is_target).sum() > is_target.sum() / 20:
        return
    warn(
        "The search was not all against all: hardly any target is also a query, so relatives on one side have no "
        "links. Search all the proteins against themselves."
    )


def _find_unique_pairs(hits: Hits, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
    return np.divmod(find_unique(hits.query[rows] * np.int64(len(hits.names)) + hits.target[rows]), len(hits.names))
