"""Protein sequences and their species. A protein is identified by its identifier and its genome together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve.core.notes import Notes

SCHEMA = pa.schema(
    {
        "protein": pa.string(),
        "genome": pa.string(),
        "sequence": pa.large_string(),
        "gene": pa.string(),
        "product": pa.string(),
    }
)
SPECIES_SCHEMA = SCHEMA.append(pa.field("species", pa.string()))
_UNKNOWN_PRODUCT = r"(?i)hypothetical protein|uncharacteri[sz]ed protein|unknown function|unnamed protein"


@dataclass(frozen=True, eq=False)
class Proteins:
    """Protein sequences of one or more genomes, from `read_proteins` or `from_sequences`."""

    rows: pa.Table
    """The columns of `SCHEMA`, sorted by protein and genome. Gene and product may be null."""
    notes: Notes = field(default_factory=dict)

    @classmethod
    def from_arrow(cls, table: pa.Table, notes: Notes | None = None) -> Self:
        if "product" not in table.column_names:
            table = table.append_column("product", pa.nulls(len(table), pa.string()))
        order = [("protein", "ascending"), ("genome", "ascending")]
        return cls(table.select(SCHEMA.names).cast(SCHEMA).sort_by(order).combine_chunks(), notes or {})

    @classmethod
    def from_sequences(cls, sequences: Mapping[str, str], genome: str = "") -> Self:
        """Build the proteins of one genome from identifiers and their sequences.

        >>> Proteins.from_sequences({"b": "mkv", "a": "MA"}).sequences
        ['MA', 'MKV']
        """
        rows = [{"protein": name, "genome": genome, "sequence": text.upper()} for name, text in sequences.items()]
        return cls.from_arrow(pa.Table.from_pylist(rows, SCHEMA))

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self):,} proteins of {len(self.rows['genome'].unique()):,} genomes>"

    @cached_property
    def names(self) -> list[str]:
        return list(self.rows["protein"].to_pylist())

    @cached_property
    def genomes(self) -> list[str]:
        """Each protein's genome."""
        return list(self.rows["genome"].to_pylist())

    @cached_property
    def origins(self) -> list[tuple[str, str]]:
        """Each protein's identifier and genome."""
        return list(zip(self.names, self.genomes, strict=True))

    @cached_property
    def sequences(self) -> list[str]:
        return list(self.rows["sequence"].to_pylist())

    @cached_property
    def lengths(self) -> NDArray[np.int32]:
        return np.asarray(pc.binary_length(self.rows["sequence"]).to_numpy(), np.int32)

    def drop_sequences(self) -> pa.Table:
        """Return the table `genome protein product length`."""
        return self.rows.select(["genome", "protein", "product"]).append_column("length", pa.array(self.lengths))


@dataclass(frozen=True, eq=False)
class Species:
    """Proteins and their species, from `read_species`, `from_pairs` or `from_proteins`."""

    rows: pa.Table
    """The columns of `SPECIES_SCHEMA`; a sequence or gene may be null. By default, each genome is a species."""
    notes: Notes = field(default_factory=dict)

    @classmethod
    def from_arrow(cls, table: pa.Table, notes: Notes | None = None) -> Self:
        return cls(pa.concat_tables([SPECIES_SCHEMA.empty_table(), table], promote_options="permissive"), notes or {})

    @classmethod
    def from_pairs(cls, pairs: Mapping[str, str] | Iterable[tuple[str, str]]) -> Self:
        """Build the table from identifiers and their species.

        >>> Species.from_pairs({"a": "oak", "b": "oak", "c": "elm"})
        <3 proteins of 2 species>
        """
        unique_pairs = sorted(set(pairs.items() if isinstance(pairs, Mapping) else pairs))
        rows = [{"protein": protein, "genome": species, "species": species} for protein, species in unique_pairs]
        return cls(pa.Table.from_pylist(rows, SPECIES_SCHEMA))

    @classmethod
    def from_proteins(cls, proteins: Proteins) -> Self:
        """Treat each genome as a species."""
        return cls(proteins.rows.append_column("species", proteins.rows["genome"]), proteins.notes)

    def __repr__(self) -> str:
        return f"<{len(self.rows):,} proteins of {len(self.rows['species'].unique()):,} species>"


def find_common_products(groups: pd.Series, products: pd.Series, names: pd.Series) -> pd.Series:
    """Return the most common of `products` in each group of `names`, or NaN. `groups` holds each product's group.

    "Hypothetical protein" and its synonyms are used only if there is no other product. Ties are broken alphabetically.

    >>> products = pd.Series(["hypothetical protein", "hypothetical protein", "gyrase"])
    >>> find_common_products(pd.Series(["F1"] * 3), products, pd.Series(["F1"])).tolist()
    ['gyrase']
    """
    counts = pd.DataFrame({"group": groups, "product": products}, dtype="str").value_counts().reset_index()
    counts["is_unknown"] = counts["product"].astype("str").str.contains(_UNKNOWN_PRODUCT)
    ranked = counts.sort_values(["is_unknown", "count", "product"], ascending=[True, False, True])
    common = ranked.drop_duplicates("group").set_index("group")["product"]
    return common.reindex(names).astype("str").set_axis(names.index)
