"""Hits of families on the proteins of genomes, and their aggregation into occurrences."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve import defaults
from domsieve.core.families import FamilyInfo
from domsieve.core.notes import Notes
from domsieve.core.overlaps import NO_CLAN, is_overlapped_unsorted
from domsieve.errors import InputError
from domsieve.util.parallel import map_in_threads

LABEL_TYPE = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema(
    {
        "genome": LABEL_TYPE,
        "protein": pa.large_string(),
        "family": LABEL_TYPE,
        "evalue": pa.float64(),
        "score": pa.float64(),
        "start": pa.int32(),
        "end": pa.int32(),
        "gene": pa.large_string(),
        "copies": pa.int32(),
        "hmm_start": pa.int32(),
        "hmm_end": pa.int32(),
        "sequence_score": pa.float64(),
        "curated": pa.bool_(),
        "protein_length": pa.int32(),
        "hmm_length": pa.int32(),
        "bias": pa.float32(),
        "gathering": pa.float32(),
        "library_size": pa.int32(),
    }
)
_OUTPUT_COLUMNS = ("genome", "protein", "family", "evalue", "score", "start", "end")
_SORT_COLUMNS = ("genome", "protein", "start", "end", "family", "evalue", "score")
_CHUNK_ROWS = 50_000
_FULL_LIBRARY_FRACTION = 0.99


@dataclass(frozen=True, eq=False)
class Assignments:
    """Hits of families on the proteins of genomes, or the cells of a count matrix.

    They come from `read_assignments` or `from_frame`; `to_frame` shows them.
    """

    rows: pa.Table
    """`genome` and `family` as indices into the tuples below, and any other columns that the source has."""
    genomes: tuple[str, ...]
    """Sorted. A genome whose file was empty is listed, and has no rows."""
    families: tuple[str, ...]
    """Sorted."""
    family_names: Mapping[str, str] = field(default_factory=dict)
    """A readable name for each family that has one beside its accession."""
    weak_evalue: float = defaults.WEAK_EVALUE
    """The E-value above which hits from this source count as weak."""
    is_unfiltered: bool = False
    """Whether the source is raw search output. PfamScan and the like keep only hits that pass a threshold."""
    notes: Notes = field(default_factory=dict)
    is_exhaustive: bool = False
    """Whether these are known to be all hits of a search. Such decoys need no statistical test for missing rows."""

    @classmethod
    def from_arrow(cls, table: pa.Table, genomes: Iterable[str] = ()) -> Self:
        """Build assignments from a table with columns of `SCHEMA`. `genomes` names any genomes without rows."""
        genome, genome_names = _encode_sorted_labels(table["genome"], genomes)
        family, family_names = _encode_sorted_labels(table["family"])
        rows = table.drop_columns(["genome", "family"])
        return cls(rows.append_column("genome", genome).append_column("family", family), genome_names, family_names)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Build assignments from the columns `genome` and `family`, and any other column of `SCHEMA`.

        >>> Assignments.from_frame(pd.DataFrame({"genome": ["b", "a"], "family": ["PF1", "PF1"]}))
        <2 assignments of 1 families in 2 genomes>
        """
        for required in ("genome", "family"):
            if required not in frame or frame[required].isna().any():
                raise InputError(f"Every assignment needs a {required}. Add that column, or fill its gaps.")
        columns = {}
        for column in (column for column in SCHEMA if column.name in frame):
            values = frame[column.name]
            is_text = column.type in (LABEL_TYPE, pa.large_string())
            try:
                columns[column.name] = pa.array(values.astype("str") if is_text else values).cast(column.type)
            except pa.ArrowException as error:
                raise InputError(f"The column {column.name!r} must hold numbers: {error}") from None
        table = pa.table(columns)
        if "evalue" in columns and pc.any(pc.less(table["evalue"], 0)).as_py():
            raise InputError("The column 'evalue' holds negative numbers. Provide E-values, not their logarithms.")
        return cls.from_arrow(table.filter(pc.greater(table["copies"], 0)) if "copies" in columns else table)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self):,} assignments of {len(self.families):,} families in {len(self.genomes):,} genomes>"

    def get_column(self, name: str) -> NDArray[Any]:
        """Return a numeric column, with NaN for unknown values."""
        if name not in self.rows.column_names:
            return np.full(len(self), np.nan)
        return np.asarray(self.rows[name].to_numpy())

    @cached_property
    def genome_sizes(self) -> NDArray[np.intp]:
        """The number of rows of each genome."""
        return np.bincount(self.get_column("genome"), minlength=len(self.genomes))

    @cached_property
    def is_curated(self) -> NDArray[np.bool_]:
        """Whether each row passed a curated threshold, such as Pfam's gathering threshold."""
        if "curated" not in self.rows.column_names:
            return np.zeros(len(self), bool)
        return np.asarray(self.rows["curated"].fill_null(False).to_numpy())

    @cached_property
    def is_overlapped(self) -> NDArray[np.bool_]:
        """Whether each row loses to another hit on its protein."""
        return is_overlapped_unsorted(self.rows)

    def compute_presence(self, max_evalue: float) -> NDArray[np.bool_]:
        """Mark, in shape (genomes, families), the cells with a hit whose E-value is <= `max_evalue` or unknown."""
        cells = self.get_column("genome") * np.int64(len(self.families))
        cells += self.get_column("family")
        if "evalue" in self.rows.column_names:
            cells = cells[~(self.get_column("evalue") > max_evalue)]
        present = np.zeros((len(self.genomes), len(self.families)), bool)
        present.ravel()[cells] = True
        return present

    def select_rows(self, mask: NDArray[np.bool_]) -> Self:
        return replace(self, rows=self.rows.filter(mask))

    def rename_families(self, new_names: Sequence[str]) -> Self:
        """Rename each of `families`. Those that get the same name merge."""
        if tuple(new_names) == self.families:
            return self
        rows, families = self._relabel_column("family", new_names)
        return replace(self, rows=rows, families=families)

    def add_family_info(self, family_info: FamilyInfo, *, may_differ: bool = False) -> Self:
        """Add clans and declared nesting, and apply the gathering thresholds where the input states no verdict.

        Raises:
            InputError: `family_info` has none of the families, unless `may_differ`, as for a few decoys.
        """
        records = [family_info.records.get(family) for family in self.families]
        if records and not any(records) and not may_differ:
            raise InputError(
                f"{family_info.label} has none of the input's families, such as {self.families[0]}. "
                "Provide the metadata of the library that was searched."
            )
        code_by_name = {record.name: code for code, record in enumerate(records) if record}
        family = self.get_column("family")
        thresholds = np.array([(record and record.gathering) or (np.nan, np.nan) for record in records])
        sequence_threshold, domain_threshold = thresholds.reshape(-1, 2)[family].T
        margin = np.minimum(
            self.get_column("sequence_score") - sequence_threshold, self.get_column("score") - domain_threshold
        )
        # Only Pfam-A.hmm.dat declares nesting, and only it has thresholds.
        nested = [
            [code_by_name[name] for name in record.nested if name in code_by_name]
            if record and (record.gathering or record.nested)
            else None
            for record in records
        ]
        family_count = len({record.accession for record in family_info.records.values()})
        clans = [record and (record.clan or NO_CLAN) for record in records]
        columns = {
            "clan": pa.array(clans, pa.string()).dictionary_encode().take(family),
            "nested_families": pa.array(nested, pa.list_(pa.int32())).take(family),
            "curated": pa.array(margin >= 0, mask=np.isnan(margin)),
            "gathering": pa.array(domain_threshold.astype(np.float32), from_pandas=True),
            "has_full_library": pa.array(self.get_column("library_size") >= _FULL_LIBRARY_FRACTION * family_count),
        }
        if "clan" in self.rows.column_names:  # the source's own clans, for families that `family_info` lacks
            clan_columns = (column.cast(pa.string()) for column in (columns["clan"], self.rows["clan"]))
            columns["clan"] = pc.coalesce(*clan_columns).dictionary_encode()
        for name in {"curated", "gathering"}.intersection(self.rows.column_names):
            columns[name] = pc.coalesce(self.rows[name], columns[name])
        rows = pa.table(dict(zip(self.rows.column_names, self.rows.columns, strict=True)) | columns)
        names = {family: record.name for family, record in zip(self.families, records, strict=True) if record}
        names = {family: name for family, name in names.items() if name != family}
        return replace(self, rows=rows, family_names=names | dict(self.family_names))

    def rename_genomes(self, new_names: Sequence[str]) -> Self:
        """Rename each of `genomes`."""
        rows, genomes = self._relabel_column("genome", new_names)
        return replace(self, rows=rows, genomes=genomes)

    def _relabel_column(self, column: str, new_names: Sequence[str]) -> tuple[pa.Table, tuple[str, ...]]:
        labels = pa.DictionaryArray.from_arrays(self.get_column(column), pa.array(new_names, pa.string()))
        codes, names = _encode_sorted_labels(pa.chunked_array([labels]))
        return self.rows.drop_columns(column).append_column(column, codes), names

    def sort_into_chunks(self) -> list[Self]:
        """Sort the rows by genome, protein and position, into cache-sized chunks of whole genomes."""
        genome = self.get_column("genome")
        rows = self.rows
        if (genome[1:] < genome[:-1]).any():
            rows = rows.take(pc.sort_indices(rows["genome"]))
        keys = [(name, "ascending") for name in _SORT_COLUMNS if name in rows.column_names]
        chunks = self._split_by_genome(rows)
        return list(map_in_threads(lambda chunk: replace(self, rows=chunk.combine_chunks().sort_by(keys)), chunks))

    def split_into_chunks(self) -> list[pa.Table]:
        """Split rows that are already sorted into the same chunks as `sort_into_chunks`."""
        return self._split_by_genome(self.rows)

    def _split_by_genome(self, rows: pa.Table) -> list[pa.Table]:
        starts = np.cumsum(self.genome_sizes) - self.genome_sizes
        boundaries = np.unique([*starts[np.unique(starts // _CHUNK_ROWS, return_index=True)[1]], len(self)])
        return [rows.slice(start, end - start) for start, end in pairwise(boundaries)] or [rows]

    def to_arrow(self) -> pa.Table:
        """Return the columns `genome protein family evalue score start end`, without copying them."""
        vocabularies = {"genome": pa.array(self.genomes, pa.string()), "family": pa.array(self.families, pa.string())}

        def get_output_column(name: str) -> pa.Array | pa.ChunkedArray:
            if name in vocabularies:
                chunks = self.rows[name].chunks
                labels = [pa.DictionaryArray.from_arrays(chunk, vocabularies[name], safe=False) for chunk in chunks]
                return pa.chunked_array(labels, LABEL_TYPE)
            return self.rows[name] if name in self.rows.column_names else pa.nulls(len(self), SCHEMA.field(name).type)

        return pa.table({name: get_output_column(name) for name in _OUTPUT_COLUMNS})

    def to_frame(self) -> pd.DataFrame:
        """Return the columns `genome protein family evalue score start end`."""
        return convert_to_frame(self.to_arrow())


def convert_to_frame(table: pa.Table) -> pd.DataFrame:
    """Convert to pandas with nullable integers, so that positions stay integers where some are missing."""
    frame: pd.DataFrame = table.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)
    return frame


def make_categorical(codes: NDArray[np.integer], names: tuple[str, ...]) -> "pd.Categorical[str]":
    """Return `codes`, which are indices into `names`, as a categorical column."""
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"), validate=False)


def _encode_sorted_labels(labels: pa.ChunkedArray, extra: Iterable[str] = ()) -> tuple[pa.Array, tuple[str, ...]]:
    """Merge the dictionaries of all chunks into one sorted vocabulary, and return each row's index in it."""
    vocabularies = [chunk.dictionary for chunk in labels.chunks]
    all_labels = pa.chunked_array([*vocabularies, pa.array(extra, pa.string())])
    names = all_labels.unique().sort()
    positions = pc.index_in(all_labels, names).to_numpy()
    codes = np.empty(len(labels), np.int32)
    row = vocabulary_offset = 0
    for chunk in labels.chunks:
        positions[vocabulary_offset:].take(chunk.indices.to_numpy(), out=codes[row : row + len(chunk)], mode="clip")
        row, vocabulary_offset = row + len(chunk), vocabulary_offset + len(chunk.dictionary)
    return pa.array(codes), tuple(names.to_pylist())


@dataclass(frozen=True, eq=False)
class Occurrences:
    """One entry for each family present in a genome, sorted by genome, then family."""

    assignments: Assignments
    """Sorted by genome, protein and position. Its `genomes` and `families` name the codes below."""
    occurrence_index: NDArray[np.intp]
    """The occurrence that each assignment belongs to."""
    genome: NDArray[np.int32]
    family: NDArray[np.int32]
    copies: NDArray[np.int64]
    """Distinct genes, or distinct proteins where genes are not known."""
    evalue: NDArray[np.float64]
    """The best of its assignments; NaN when none has one."""

    @classmethod
    def from_assignments(cls, assignments: Assignments) -> Self:
        chunks = list(map_in_threads(cls._from_chunk, assignments.sort_into_chunks()))
        offsets = np.cumsum([0, *map(len, chunks)])
        return cls(
            replace(assignments, rows=pa.concat_tables(chunk.assignments.rows for chunk in chunks)),
            np.concatenate([chunk.occurrence_index + offset for chunk, offset in zip(chunks, offsets, strict=False)]),
            np.concatenate([chunk.genome for chunk in chunks]),
            np.concatenate([chunk.family for chunk in chunks]),
            np.concatenate([chunk.copies for chunk in chunks]),
            np.concatenate([chunk.evalue for chunk in chunks]),
        )

    @classmethod
    def _from_chunk(cls, chunk: Assignments) -> Self:
        genome, family = chunk.get_column("genome"), chunk.get_column("family")
        cell = (genome - genome[:1]).astype(np.int64) * len(chunk.families) + family
        copy_key = cell * (2 * len(chunk)) + _compute_gene_keys(chunk)
        order = np.argsort(copy_key)

        is_first = np.diff(cell[order], prepend=-1) > 0
        starts = np.flatnonzero(is_first)
        occurrence_index = np.empty(len(chunk), np.intp)
        occurrence_index[order] = np.cumsum(is_first) - 1
        is_new_copy = np.diff(copy_key[order], prepend=-1) > 0
        counts = np.fmax(chunk.get_column("copies"), 1).astype(np.int64)[order] * is_new_copy
        first = order[starts]
        best = np.fmin.reduceat(chunk.get_column("evalue")[order], starts)
        return cls(chunk, occurrence_index, genome[first], family[first], np.add.reduceat(counts, starts), best)

    def __len__(self) -> int:
        return len(self.genome)


def _compute_gene_keys(chunk: Assignments) -> NDArray[np.int64]:
    """Return a key below `2 * len(chunk)` that is equal for rows of one gene. A row without a protein is unique."""
    row_keys = np.arange(len(chunk), 2 * len(chunk))
    if "protein" not in chunk.rows.column_names:
        return row_keys
    names = chunk.rows["protein"]
    if "gene" in chunk.rows.column_names:
        # A gene may have the name of another protein, so gene names get a suffix.
        text = pa.large_string()
        marked = pc.binary_join_element_wise(chunk.rows["gene"], pa.scalar("", text), pa.scalar("\n", text))
        names = pc.coalesce(marked, names)
    gene_keys = names.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.where(gene_keys < 0, row_keys, gene_keys)
