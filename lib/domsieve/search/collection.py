"""Domain assignment for any number of proteomes: each distinct sequence is searched once, in bounded memory."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Self

import pyarrow as pa

from domsieve import defaults
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.errors import format_counted_list
from domsieve.formats.fasta import read_proteins
from domsieve.formats.hmm import ProfileLibrary
from domsieve.formats.inputs import Input, Inputs, name_inputs
from domsieve.formats.text import translate_read_errors
from domsieve.matching.names import strip_extensions
from domsieve.search.domains import DomainHits, deduplicate_sequences, expand_hits, validate_searchable
from domsieve.search.hmmsearch import SearchSettings, search_sequences
from domsieve.search.store import SequenceStore, open_store
from domsieve.util.spill import SpillStore

ASSIGNMENT_COUNT_ITEM, DECOY_COUNT_ITEM, SEQUENCE_COUNT_ITEM = "assignments", "decoy hits", "sequences searched"

_BATCH_BYTES = 4_000_000  # of files in memory at a time: a few bacteria
_SEARCH_RESIDUES = 8_000_000  # for each pass over the profile library


def iter_domain_hits(
    inputs: Inputs,
    profiles: ProfileLibrary,
    *,
    max_evalue: float = defaults.ASSIGN_MAX_EVALUE,
    search_space: int = defaults.SEARCH_SPACE,
    decoys: bool = False,
) -> Iterator[tuple[Proteins, DomainHits]]:
    """Run `assign_domains` on a collection of proteomes, in memory that does not grow with their number.

    Every file is validated, and then every distinct sequence is searched, before the first item is yielded. Sequences
    and hits are kept in temporary files meanwhile.

    Args:
        inputs: Protein FASTA files, as for `read_proteins`.
        profiles: From `ProfileLibrary.read`.
        max_evalue: As for `assign_domains`.
        search_space: As for `assign_domains`.
        decoys: As for `assign_domains`.

    Returns:
        The proteins and hits of a few whole genomes at a time, in the order of their names.

    Raises:
        InputError: As for `read_proteins` and `assign_domains`.
    """
    settings = SearchSettings(max_evalue, search_space, decoys)
    with open_store() as store:
        collection = ProteomeCollection.read(inputs, store)
        part_count = -(-store.count_residues() // _SEARCH_RESIDUES)
        for number, part in enumerate(store.iter_parts(part_count), start=1):
            store.add_hits(search_sequences(dict(part), profiles, settings, f"Searching ({number} of {part_count})"))
        yield from collection.iter_hits(settings)


@dataclass(frozen=True)
class ProteomeCollection:
    """Proteomes that were spilled to disk in batches, and whose distinct sequences are in `store`."""

    store: SequenceStore
    batch_loaders: list[Callable[[], tuple[Proteins, pa.Array, int]]]
    """Each returns a batch's proteins, their digests, and how many of those no earlier batch has."""
    sequence_count: int
    notes: Notes

    @classmethod
    def read(cls, inputs: Inputs, store: SequenceStore) -> Self:
        spill, loaders, sequence_count = SpillStore(), [], 0
        notes: Notes = {}
        for files in _split_batches(name_inputs(inputs)):
            proteins = read_proteins(files)
            validate_searchable(proteins)
            sequences, digests = deduplicate_sequences(proteins)
            new_count = store.add_sequences(sequences)
            loaders.append(spill.store((proteins, digests, new_count)))
            sequence_count += new_count
            notes = _join_notes(notes, proteins.notes)
        return cls(store, loaders, sequence_count, notes)

    def iter_hits(self, settings: SearchSettings) -> Iterator[tuple[Proteins, DomainHits]]:
        """Yield each batch with the hits that `store` has for its sequences."""
        for load_batch in self.batch_loaders:
            proteins, digests, new_count = load_batch()
            hits = self.store.get_hits(digests.unique().to_pylist())
            yield proteins, expand_hits(hits, proteins, digests, settings, new_count)


@dataclass
class SearchSummary:
    """Accumulates the counts of a search over the items of `iter_domain_hits`."""

    _counts: Counter[str] = field(default_factory=Counter)
    _genomes_without_hits: list[str] = field(default_factory=list)
    _reading_notes: Notes = field(default_factory=dict)

    def add(self, proteins: Proteins, hits: DomainHits) -> None:
        rows, genomes = hits.assignments, set(proteins.rows["genome"].unique().to_pylist())
        is_weak = rows["evalue"] > defaults.WEAK_EVALUE
        counts = {
            ASSIGNMENT_COUNT_ITEM: len(rows),
            "assignments that pass a gathering threshold": int(rows["curated"].sum()),
            f"assignments with an E-value above {defaults.WEAK_EVALUE:g}": int(is_weak.sum()),
            "assignments under a stronger hit of another family": int(rows["overlapped"].sum()),
            **({} if hits.decoys is None else {DECOY_COUNT_ITEM: len(hits.decoys)}),
            "genomes": len(genomes),
            "proteins": len(proteins),
            SEQUENCE_COUNT_ITEM: hits.sequences,
        }
        self._counts.update(counts)
        self._genomes_without_hits += sorted(genomes.difference(rows["genome"].unique()))
        self._reading_notes = _join_notes(self._reading_notes, proteins.notes)

    @property
    def notes(self) -> Notes:
        notes: Notes = dict(self._counts)
        if self._genomes_without_hits:
            notes["genomes without any hit"] = format_counted_list(self._genomes_without_hits)
        return notes | self._reading_notes


def _split_batches(files: list[Input]) -> list[list[Input]]:
    """Sort the files by name, and split them into batches of about `_BATCH_BYTES`."""
    batches: list[list[Input]] = [[]]
    size = 0
    # Duplicate names stay in one batch, so that the reader rejects them.
    for _, same_name_files in groupby(sorted(files, key=_get_stem), _get_stem):
        if size >= _BATCH_BYTES:
            batches, size = [*batches, []], 0
        for file in same_name_files:
            with translate_read_errors(file.label):
                size += file.path.stat().st_size
            batches[-1].append(file)
    # Merge a small last batch: the reader rejects a batch of empty files.
    return [*batches[:-2], batches[-2] + batches[-1]] if len(batches) > 1 and size < _BATCH_BYTES / 10 else batches


def _join_notes(earlier: Notes, later: Notes) -> Notes:
    return earlier | {item: f"{earlier[item]}; {value}" if item in earlier else value for item, value in later.items()}


def _get_stem(file: Input) -> str:
    return strip_extensions(file.name)
