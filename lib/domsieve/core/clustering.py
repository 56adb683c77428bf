"""Proteins in clusters, from any program."""

from dataclasses import dataclass, field
from typing import Self

import pandas as pd
import pyarrow as pa

from domsieve.core.notes import Notes
from domsieve.errors import InputError

SCHEMA = pa.schema({"protein": pa.string(), "cluster": pa.string(), "genome": pa.string()})


@dataclass(frozen=True, eq=False)
class Clustering:
    """Proteins and their clusters, from `read_clustering` or `from_frame`."""

    rows: pa.Table
    """The columns of `SCHEMA`: distinct rows, sorted by cluster, protein and genome.

    The genome is null where the source does not give it. Curated groups may overlap, so a protein may have two rows.
    """
    notes: Notes = field(default_factory=dict)

    @classmethod
    def from_arrow(cls, table: pa.Table, notes: Notes | None = None) -> Self:
        if "genome" not in table.column_names:
            table = table.append_column("genome", pa.nulls(len(table), pa.string()))
        distinct = table.select(SCHEMA.names).cast(SCHEMA).group_by(SCHEMA.names).aggregate([])
        order = [(name, "ascending") for name in ("cluster", "protein", "genome")]
        return cls(distinct.sort_by(order).combine_chunks(), notes or {})

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Build a clustering from the columns `protein`, `cluster` and optionally `genome`.

        >>> Clustering.from_frame(pd.DataFrame({"protein": ["a", "b", "c"], "cluster": [1, 1, 2]}))
        <3 proteins in 2 clusters>
        """
        for required in ("protein", "cluster"):
            if required not in frame or frame[required].isna().any():
                raise InputError(f"Every row of a clustering needs a {required}. Add that column, or fill its gaps.")
        return cls.from_arrow(pa.table({name: frame[name].astype("str") for name in SCHEMA.names if name in frame}))

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self):,} proteins in {len(self.rows['cluster'].unique()):,} clusters>"

    def to_frame(self) -> pd.DataFrame:
        """Return the columns `protein cluster genome`."""
        frame: pd.DataFrame = self.rows.to_pandas()
        return frame
