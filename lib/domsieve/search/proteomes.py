"""An all-against-all search of proteomes that omits the comparisons which add nothing to their families.

Most of DIAMOND's time in a sensitive all-against-all search goes to the seeds that a protein shares with itself and
with its close homologues, and each pair is aligned twice. Here a fast search finds the close homologues and the hits
within each genome. The sensitive search then compares one representative of each set of close homologues, between
genomes only and in one direction.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from domsieve import defaults
from domsieve.core.hits import Hits
from domsieve.core.proteins import Proteins
from domsieve.engines.programs import is_installed, run_diamond
from domsieve.errors import validate_choice
from domsieve.search.proteins import build_hits, search_proteins
from domsieve.util.arrays import find_run_starts
from domsieve.util.graph import find_connected_components
from domsieve.util.parallel import track_progress
from domsieve.util.typing import IndexArray

_MIN_CLOSE_IDENTITY = 70.0  # percent
_MIN_CLOSE_COVERAGE = 0.9  # of both proteins
_MAX_SELF_SEARCH_RESIDUES = 100_000  # below this, starting further searches costs more than it saves


@dataclass(frozen=True, eq=False)
class ProteomeSearch:
    """The hits among representative proteins, and the representative of every protein."""

    representatives: Proteins
    hits: Hits
    representative_indices: IndexArray
    """For each protein that was searched, an index into `representatives`."""


def search_proteomes(proteins: Proteins, engine: defaults.Engine, sensitivity: defaults.Sensitivity) -> ProteomeSearch:
    """Search `proteins` against themselves. The engine ``auto`` is DIAMOND if it is installed, and otherwise phmmer."""
    validate_choice("sensitivity", sensitivity, get_args(defaults.Sensitivity))
    sequence_indices = proteins.rows["sequence"].combine_chunks().dictionary_encode().indices.to_numpy()
    distinct = _select_proteins(proteins, np.unique(sequence_indices, return_index=True)[1])
    if engine != "diamond" and not (engine == "auto" and is_installed("diamond")):
        return ProteomeSearch(distinct, search_proteins(distinct, engine=engine), sequence_indices.astype(np.intp))

    everything = np.arange(len(distinct))
    fast_rows, _ = _search_subsets(distinct, everything, everything, "fast")
    representative_of = _find_representatives(fast_rows, distinct)
    kept, representative_indices = np.unique(representative_of, return_inverse=True)
    is_kept = representative_of == everything
    tables = [fast_rows.filter(is_kept[fast_rows["query"].to_numpy()] & is_kept[fast_rows["target"].to_numpy()])]
    searches = list(_plan_searches(distinct, _group_by_genome(distinct, kept)))
    version = ""
    for queries, targets in track_progress(searches, "Searching", len(searches)):
        rows, version = _search_subsets(distinct, queries, targets, sensitivity)
        tables.append(rows)
    rows = _renumber_hits(pa.concat_tables(tables), representative_indices, representative_indices)
    representatives = _select_proteins(distinct, kept)
    hits = build_hits(rows, representatives, representatives, {"engine": version or "DIAMOND --fast"})
    return ProteomeSearch(representatives, hits, representative_indices[sequence_indices])


def _select_proteins(proteins: Proteins, sorted_indices: IndexArray) -> Proteins:
    return Proteins(proteins.rows.take(sorted_indices))


def _search_subsets(
    proteins: Proteins, queries: IndexArray, targets: IndexArray, sensitivity: str
) -> tuple[pa.Table, str]:
    """Run DIAMOND on two subsets of `proteins`, with the E-values and the indices of a search of the whole set."""
    query_sequences, target_sequences = ([proteins.sequences[index] for index in side] for side in (queries, targets))
    rows, version = run_diamond(
        query_sequences, target_sequences, defaults.HIT_MAX_EVALUE, sensitivity, int(proteins.lengths.sum())
    )
    return _renumber_hits(rows, queries, targets), version


def _renumber_hits(rows: pa.Table, query_indices: IndexArray, target_indices: IndexArray) -> pa.Table:
    for side, indices in (("query", query_indices), ("target", target_indices)):
        rows = rows.set_column(rows.column_names.index(side), side, pc.take(indices.astype(np.int32), rows[side]))
    return rows


def _find_representatives(rows: pa.Table, proteins: Proteins) -> IndexArray:
    """Return, for each protein, the longest protein of its single-linkage cluster of close homologues."""
    columns = {name: rows[name].to_numpy() for name in rows.column_names}
    is_close = columns["identity"] >= _MIN_CLOSE_IDENTITY
    for side in ("query", "target"):
        aligned_lengths = columns[f"{side[0]}end"] - columns[f"{side[0]}start"] + 1
        is_close &= aligned_lengths >= _MIN_CLOSE_COVERAGE * proteins.lengths[columns[side]]
    labels = find_connected_components(len(proteins), columns["query"][is_close], columns["target"][is_close])
    order = np.lexsort((-proteins.lengths, labels))
    longest = order[find_run_starts(labels[order])]
    return longest[labels[longest].searchsorted(labels)]


def _group_by_genome(proteins: Proteins, indices: IndexArray) -> list[IndexArray]:
    """Split `indices` by genome, in ascending order of the genomes' residue counts."""
    genomes = np.array(proteins.genomes)[indices]
    groups = [indices[genomes == genome] for genome in np.unique(genomes)]
    return sorted(groups, key=lambda group: proteins.lengths[group].sum())


def _plan_searches(proteins: Proteins, genomes: list[IndexArray]) -> Iterator[tuple[IndexArray, IndexArray]]:
    """Yield query and target indices that cover each pair of `genomes` once, by recursive bisection."""
    indices = np.concatenate(genomes)
    if proteins.lengths[indices].sum() <= _MAX_SELF_SEARCH_RESIDUES:
        yield indices, indices
    elif len(genomes) > 1:
        cumulative = np.cumsum([proteins.lengths[genome].sum() for genome in genomes])
        middle = 1 + int(abs(cumulative[:-1] - cumulative[-1] / 2).argmin())
        yield np.concatenate(genomes[:middle]), np.concatenate(genomes[middle:])
        yield from _plan_searches(proteins, genomes[:middle])
        yield from _plan_searches(proteins, genomes[middle:])
