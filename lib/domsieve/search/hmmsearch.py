"""Distinct sequences against a profile library: the prefilter, then HMMER's hmmsearch through pyhmmer."""

import gc
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice, pairwise
from operator import itemgetter
from threading import get_ident
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from domsieve import defaults
from domsieve.core.notes import Notes
from domsieve.engines.hmmer import digitise_sequences
from domsieve.errors import format_counted_list, validate_minimum
from domsieve.formats.hmm import ProfileLibrary
from domsieve.util.arrays import find_run_starts
from domsieve.util.parallel import map_in_threads, track_progress
from domsieve.util.typing import IndexArray

if TYPE_CHECKING:
    from domsieve.search.prefilter import Prefilter

HIT_SCHEMA = pa.schema(
    {
        "digest": pa.string(),
        "is_decoy": pa.bool_(),
        "family": pa.string(),
        "name": pa.string(),
        "evalue": pa.float64(),
        "score": pa.float64(),
        "start": pa.int32(),
        "end": pa.int32(),
        "hmm_start": pa.int32(),
        "hmm_end": pa.int32(),
        "sequence_score": pa.float64(),
        "curated": pa.bool_(),
        "protein_length": pa.int32(),
        "hmm_length": pa.int32(),
        "bias": pa.float64(),
        "gathering": pa.float64(),
        "library_size": pa.int32(),
    }
)

MAX_EVALUE_ITEM, SEARCH_SPACE_ITEM = "largest E-value", "search space (Z)"
_REPEATED_FAMILIES_ITEM = "families with several profiles, each of which gives its own rows"
SETTING_ITEMS = (_REPEATED_FAMILIES_ITEM, "profiles", MAX_EVALUE_ITEM, SEARCH_SPACE_ITEM, "engine")
"""The items of `describe_search`."""

_SEQUENCE_MAX_EVALUE = 10  # hmmsearch's default for the protein as a whole
_GROUP_NODES = 50_000  # enough profiles to fill the prefilter's lanes evenly
_TASK_CELLS = 8 * 10**9  # about half a second
_MIN_TASKS_PER_THREAD = 4
_MIN_PREFILTER_CELLS = 4 * 10**9  # to repay compiling the kernels
_MIN_PREFILTER_RESIDUES = 40_000  # to repay building a profile's tables
_MIN_PREFILTER_LANES = 6  # with fewer lanes in use, HMMER's striped filter is faster


@dataclass(frozen=True)
class SearchSettings:
    """See `assign_domains`."""

    max_evalue: float
    search_space: int
    decoys: bool

    def __post_init__(self) -> None:
        validate_minimum("max_evalue", self.max_evalue, 0)
        validate_minimum("search_space", self.search_space, 1)


@dataclass(frozen=True)
class _ProfileGroup:
    first_index: int
    hmms: list[Any]
    prefilter: "Prefilter | None"


def search_sequences(
    sequences: Mapping[str, str], profiles: ProfileLibrary, settings: SearchSettings, description: str = "Searching"
) -> pa.Table:
    """Return a row of `HIT_SCHEMA` for each domain of `sequences`, whose keys are digests, and of their decoys."""
    from pyhmmer import easel, plan7

    digests, forward = list(sequences), list(sequences.values())
    targets = digitise_sequences(forward + [sequence[::-1] for sequence in forward if settings.decoys])
    target_lengths = np.array([len(target) for target in targets])
    residue_count, node_count = int(target_lengths.sum()), sum(profiles.lengths)
    group_ranges = _split_evenly(np.array(profiles.lengths), -(-node_count // _GROUP_NODES))
    task_count = max(residue_count * node_count // _TASK_CELLS, _MIN_TASKS_PER_THREAD * pa.cpu_count())
    chunks = [
        targets[span.start : span.stop] for span in _split_evenly(target_lengths, -(-task_count // len(group_ranges)))
    ]

    @cache
    def get_pipeline(thread_id: int) -> Any:
        sequence_max_evalue = _SEQUENCE_MAX_EVALUE * max(settings.search_space / defaults.SEARCH_SPACE, 1)
        return plan7.Pipeline(
            targets.alphabet, Z=settings.search_space, E=max(settings.max_evalue, sequence_max_evalue)
        )

    def search_chunk(task: tuple[_ProfileGroup, Any]) -> pa.Table:
        group, chunk = task
        pipeline, rows = get_pipeline(get_ident()), []
        for index, hmm, candidates in _iter_candidates(group, chunk):
            for hit in pipeline.search_hmm(hmm, easel.DigitalSequenceBlock(chunk.alphabet, candidates)).reported:
                is_decoy, target = divmod(int(hit.name), len(digests))
                labels = digests[target], bool(is_decoy), profiles.families[index], profiles.names[index]
                rows += [(*labels, *values, len(profiles)) for values in _iter_domains(hmm, hit, settings.max_evalue)]
            pipeline.clear()
        return pa.table(list(zip(*rows, strict=True)), schema=HIT_SCHEMA) if rows else HIT_SCHEMA.empty_table()

    tasks = ((group, chunk) for group in _iter_groups(profiles, group_ranges, residue_count) for chunk in chunks)
    tables = track_progress(map_in_threads(search_chunk, tasks), description, len(group_ranges) * len(chunks))
    hits = pa.concat_tables(tables)
    get_pipeline.cache_clear()
    gc.collect()  # a pipeline is in a reference cycle, and its matrices would accumulate over batches
    return hits


def describe_search(profiles: ProfileLibrary, max_evalue: float, search_space: int) -> Notes:
    """Return the settings of a search, for its summary."""
    from importlib.metadata import version

    repeated = sorted(family for family, count in Counter(profiles.families).items() if count > 1)
    notes: Notes = {_REPEATED_FAMILIES_ITEM: format_counted_list(repeated)} if repeated else {}
    return notes | {
        "profiles": len(profiles),
        MAX_EVALUE_ITEM: f"{max_evalue:g}",
        SEARCH_SPACE_ITEM: search_space,
        "engine": f"hmmsearch (pyhmmer {version('pyhmmer')})",
    }


def _split_evenly(sizes: IndexArray, max_count: int) -> list[range]:
    """Split the indices of `sizes` into at most `max_count` nonempty ranges of similar total size.

    >>> _split_evenly(np.array([3, 1, 1, 1]), 2)
    [range(0, 1), range(1, 4)]
    """
    parts = (np.cumsum(sizes) - sizes) * max_count // sizes.sum()
    return [range(*bounds) for bounds in pairwise([*find_run_starts(parts).tolist(), len(sizes)])]


def _iter_groups(profiles: ProfileLibrary, ranges: Sequence[range], residue_count: int) -> Iterator[_ProfileGroup]:
    stream = iter(profiles)
    for indices in ranges:
        hmms, prefilter = list(islice(stream, len(indices))), None
        if _should_prefilter(profiles, indices, residue_count):
            from domsieve.search.prefilter import Prefilter

            prefilter = Prefilter(hmms)
        yield _ProfileGroup(indices.start, hmms, prefilter)
    next(stream, None)  # raises if the file ends in a truncated profile


def _should_prefilter(profiles: ProfileLibrary, indices: range, residue_count: int) -> bool:
    lengths = profiles.lengths[indices.start : indices.stop]
    return (
        residue_count >= _MIN_PREFILTER_RESIDUES
        and residue_count * sum(profiles.lengths) >= _MIN_PREFILTER_CELLS
        and sum(lengths) >= _MIN_PREFILTER_LANES * max(lengths)
    )


def _iter_candidates(group: _ProfileGroup, targets: Sequence[Any]) -> Iterator[tuple[int, Any, Sequence[Any]]]:
    """Yield each profile's index in the library, its HMM, and the targets that HMMER must score, if there are any."""
    if group.prefilter is None:
        yield from ((index, hmm, targets) for index, hmm in enumerate(group.hmms, group.first_index))
        return
    for index, pairs in groupby(group.prefilter.find_candidates(targets).tolist(), itemgetter(0)):
        yield group.first_index + index, group.hmms[index], [targets[target] for _, target in pairs]


def _iter_domains(hmm: Any, hit: Any, max_evalue: float) -> Iterator[tuple[Any, ...]]:
    """Yield the columns of `HIT_SCHEMA` from `evalue` to `gathering`, rounded as hmmsearch prints them."""
    thresholds = hmm.cutoffs.gathering
    for domain in hit.domains:
        is_curated = thresholds and hit.score >= thresholds[0] and domain.score >= thresholds[1]  # as --cut_ga
        if domain.i_evalue <= max_evalue or (is_curated and max_evalue >= defaults.ASSIGN_MAX_EVALUE):
            alignment = domain.alignment
            yield (
                *(float(f"{domain.i_evalue:.2g}"), round(domain.score, 1)),
                *(alignment.target_from, alignment.target_to, alignment.hmm_from, alignment.hmm_to),
                *(round(hit.score, 1), is_curated, hit.length, hmm.M),
                *(round(domain.bias, 1), thresholds and round(thresholds[1], 2)),
            )
