"""Distribute a collection's search over jobs: split its distinct sequences into shards, and merge their hits.

A shard is a FASTA file whose identifiers are digests, so `assign` searches it like any proteome.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa

from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.errors import InputError, validate_minimum
from domsieve.formats.fasta import write_fasta
from domsieve.formats.inputs import Inputs
from domsieve.formats.tsv import read_written_table
from domsieve.search.collection import ASSIGNMENT_COUNT_ITEM, DECOY_COUNT_ITEM, SEQUENCE_COUNT_ITEM, ProteomeCollection
from domsieve.search.domains import DomainHits
from domsieve.search.hmmsearch import HIT_SCHEMA, MAX_EVALUE_ITEM, SEARCH_SPACE_ITEM, SETTING_ITEMS, SearchSettings
from domsieve.search.store import open_store

_MIN_SHARD_RESIDUES = 750_000  # a small bacterium; a smaller job would mostly load the profiles
_SUMMARY_SCHEMA = pa.schema({"item": pa.string(), "value": pa.string()})
_TABLE_SCHEMA = pa.schema([pa.field("protein", pa.string()), *list(HIT_SCHEMA)[2:]])
_REMEDY = "Provide the result of `domsieve assign` for each shard of these proteomes, once"


def write_shards(inputs: Inputs, directory: Path, max_shards: int) -> Notes:
    """Write the distinct sequences as shard_001.faa and so on, with similar numbers of residues. Return counts."""
    validate_minimum("max_shards", max_shards, 1)
    with open_store() as store:
        collection = ProteomeCollection.read(inputs, store)
        residue_count = store.count_residues()
        shard_count = max(min(residue_count // _MIN_SHARD_RESIDUES, max_shards), 1)
        for number, records in enumerate(store.iter_parts(shard_count), start=1):
            write_fasta(records, directory / f"shard_{number:03}.faa")
    counts = {"shards": shard_count, "distinct sequences": collection.sequence_count, "residues": residue_count}
    return counts | collection.notes


@dataclass(frozen=True)
class ShardResult:
    """The output directory of `assign` for one shard."""

    directory: Path
    summary: dict[str, str]

    @classmethod
    def read(cls, directory: Path) -> Self:
        path = directory / "summary.tsv"
        summary = dict(zip(*read_written_table(path, _SUMMARY_SCHEMA).to_pydict().values(), strict=True))
        if summary.get("domsieve command") != "assign":
            raise InputError(f"{path}: this is not a summary of `domsieve assign`. {_REMEDY}.")
        return cls(directory, summary)

    @property
    def settings(self) -> SearchSettings:
        summary = self.summary
        return SearchSettings(
            float(summary[MAX_EVALUE_ITEM]), int(summary[SEARCH_SPACE_ITEM]), DECOY_COUNT_ITEM in summary
        )

    @property
    def setting_notes(self) -> Notes:
        return {item: value for item, value in self.summary.items() if item in SETTING_ITEMS}

    def read_hits(self) -> pa.Table:
        """Return its assignments and decoys as rows of `HIT_SCHEMA`."""
        tables = [self._read_table("assignments.tsv", ASSIGNMENT_COUNT_ITEM, is_decoy=False)]
        if self.settings.decoys:
            tables.append(self._read_table("decoys.tsv", DECOY_COUNT_ITEM, is_decoy=True))
        return pa.concat_tables(tables)

    def _read_table(self, name: str, count_item: str, *, is_decoy: bool) -> pa.Table:
        table = read_written_table(self.directory / name, _TABLE_SCHEMA)
        if len(table) != int(self.summary[count_item]):
            raise InputError(
                f"{self.directory / name}: it has {len(table):,} rows, but its summary counts "
                f"{int(self.summary[count_item]):,}. Run `domsieve assign` on this shard again."
            )
        return table.rename_columns({"protein": "digest"}).add_column(1, "is_decoy", pa.repeat(is_decoy, len(table)))


def iter_merged_hits(inputs: Inputs, results: Sequence[ShardResult]) -> Iterator[tuple[Proteins, DomainHits]]:
    """Yield what `iter_domain_hits` would. Raise InputError unless `results` cover each sequence once."""
    first = results[0]
    for result in results:
        if (result.settings, result.setting_notes) != (first.settings, first.setting_notes):
            raise InputError(
                f"{first.directory} and {result.directory} differ in profiles, settings or version of HMMER. "
                "Search every shard in the same way."
            )
    with open_store() as store:
        collection = ProteomeCollection.read(inputs, store)
        searched_count = sum(int(result.summary[SEQUENCE_COUNT_ITEM]) for result in results)
        if searched_count != collection.sequence_count:
            raise InputError(
                f"The proteomes have {collection.sequence_count:,} distinct sequences, but the shards have "
                f"{searched_count:,}. {_REMEDY}."
            )
        for result in results:
            hits = result.read_hits()
            digests = hits["digest"].unique().to_pylist()
            if store.count_without_hits(digests) < len(digests):
                raise InputError(f"{result.directory}: this shard is repeated, or is from other proteomes. {_REMEDY}.")
            store.add_hits(hits)
        yield from collection.iter_hits(first.settings)
