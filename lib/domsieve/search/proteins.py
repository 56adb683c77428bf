"""Protein similarity searches: pairwise for clustering, and iterated with a profile for each query."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pyarrow as pa

from domsieve import defaults
from domsieve.core.alignment import Alignment
from domsieve.core.hits import MEASURES, Hits
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.defaults import INCLUSION_EVALUE
from domsieve.engines.hmmer import IterationParameters, ProfileMembers, run_jackhmmer, run_phmmer
from domsieve.engines.programs import is_installed, run_blastp, run_diamond, run_psiblast
from domsieve.errors import InputError, format_list, validate_choice, validate_minimum, warn
from domsieve.matching.members import make_unique_labels
from domsieve.sequence.drift import remove_drifted_rows
from domsieve.util.arrays import find_unique

_PHMMER_CELLS_PER_HOUR = 5e13
_SORT_ORDER = {"query": "ascending", "score": "descending", "evalue": "ascending", "target": "ascending"}

_PROFILE_ENGINES = {"jackhmmer": run_jackhmmer, "psiblast": run_psiblast}


@dataclass(frozen=True, eq=False)
class ProfileSearch:
    """The result of `search_with_profiles`."""

    hits: Hits
    alignments: list[Alignment]
    """Each profile's alignment, on the query's columns and without drifted rows. A query without others has none."""


def search_proteins(
    queries: Proteins,
    database: Proteins | None = None,
    *,
    engine: defaults.Engine = defaults.ENGINE,
    max_evalue: float = defaults.HIT_MAX_EVALUE,
    sensitivity: defaults.Sensitivity = defaults.SENSITIVITY,
) -> Hits:
    """Find every hit of each query, with no cap on their number.

    Args:
        queries: From `read_proteins`.
        database: The proteins to search. Defaults to `queries`, all against all.
        engine: ``phmmer`` is built in. ``diamond`` is much faster; it and ``blastp`` must be installed. ``auto`` is
            phmmer for up to about 8,000 proteins against themselves, and DIAMOND for more.
        max_evalue: Maximum E-value of a reported hit.
        sensitivity: DIAMOND's mode.

    Returns:
        The hits, sorted by query and descending score.

    Raises:
        InputError: A parameter is out of range, or the search is too large for phmmer and DIAMOND is missing.
        EngineError: The engine is not installed, or fails.
    """
    validate_choice("engine", engine, get_args(defaults.Engine))
    validate_choice("sensitivity", sensitivity, get_args(defaults.Sensitivity))
    _validate_evalue("max_evalue", max_evalue)
    database = queries if database is None else database
    _validate_shared_identifiers(queries, database)
    engine = _choose_engine(queries, database) if engine == "auto" else engine
    search = (queries.sequences, database.sequences, max_evalue)
    if engine == "diamond":
        rows, version = run_diamond(*search, sensitivity)
    else:
        rows, version = run_blastp(*search) if engine == "blastp" else run_phmmer(*search)
    return build_hits(rows, queries, database, {"engine": version, "largest E-value": f"{max_evalue:g}"})


def search_with_profiles(
    queries: Proteins,
    database: Proteins | None = None,
    *,
    profile_database: Proteins | None = None,
    engine: defaults.ProfileEngine = "jackhmmer",
    rounds: int = defaults.ROUNDS,
    inclusion_evalue: float = INCLUSION_EVALUE,
    composition_stats: bool = True,
    max_evalue: float = defaults.HIT_MAX_EVALUE,
) -> ProfileSearch:
    """Build each query's profile by iterated search, and search once with it.

    Reference: Schäffer AA et al. (2001) Nucleic Acids Res 29:2994-3005.

    Args:
        queries: From `read_proteins`.
        database: The proteins that the final profiles search. Defaults to `queries`.
        profile_database: The proteins from which profiles are built. Defaults to `database`, whose hits then
            contribute to the profile that scores them.
        engine: ``jackhmmer`` is built in; ``psiblast`` must be installed.
        rounds: Maximum number of searches of `profile_database`. Iteration stops at convergence.
        inclusion_evalue: Maximum E-value for inclusion in the profile.
        composition_stats: Use PSI-BLAST's composition-based statistics.
        max_evalue: Maximum E-value of a reported hit in `database`.

    Returns:
        The hits in `database`, and the alignment behind each profile.

    Raises:
        InputError: A parameter is out of range, or a query is too long for jackhmmer.
        EngineError: PSI-BLAST is not installed, or fails.
    """
    validate_choice("engine", engine, get_args(defaults.ProfileEngine))
    validate_minimum("rounds", rounds, 1)
    _validate_evalue("max_evalue", max_evalue)
    _validate_evalue("inclusion_evalue", inclusion_evalue)
    if not composition_stats and engine != "psiblast":
        raise InputError("Only PSI-BLAST's composition-based statistics can be switched off. Choose that engine.")
    database = database or queries
    _validate_shared_identifiers(queries, database)
    profile_proteins = profile_database or database
    parameters = IterationParameters(rounds, inclusion_evalue, composition_stats, max_evalue)
    result = _PROFILE_ENGINES[engine](queries.sequences, profile_proteins.sequences, database.sequences, parameters)

    query_labels, profile_labels = (
        make_unique_labels(proteins.origins, "{protein}@{genome}") for proteins in (queries, profile_proteins)
    )
    alignments, drifted_queries = [], []
    for index, members in enumerate(result.members):
        query_record = (queries.names[index], queries.sequences[index])
        if others := [
            (row, text)
            for row, text in members
            if (profile_proteins.names[row], profile_proteins.sequences[row]) != query_record
        ]:
            alignment = _build_profile_alignment(query_labels[index], query_record[1], others, profile_labels)
            anchored = remove_drifted_rows(alignment)
            if anchored.depth < alignment.depth:
                drifted_queries.append(alignment.name)
            if anchored.depth > 1:
                alignments.append(anchored)
    if drifted_queries:
        warn(
            f"The profiles of these queries drifted to unrelated families: {format_list(drifted_queries)}. Their "
            "alignments exclude those families, but their hits do not; a lower `inclusion_evalue` reduces drift."
        )
    notes: Notes = {
        "engine": result.version,
        "largest E-value": f"{max_evalue:g}",
        "rounds": rounds,
        "inclusion E-value": f"{inclusion_evalue:g}",
        **({"composition-based statistics": "yes" if composition_stats else "no"} if engine == "psiblast" else {}),
        "proteins behind the profiles": len(profile_proteins),
        "queries that no other protein joined": len(queries) - len(alignments),
        **profile_proteins.notes,
    }
    return ProfileSearch(build_hits(result.rows, queries, database, notes), alignments)


def build_hits(rows: pa.Table, queries: Proteins, database: Proteins, settings: Notes) -> Hits:
    """Convert an engine's table to `Hits`, sorted and with the proteins' identifiers."""
    # The engines' threads finish in any order.
    rows = rows.sort_by([*_SORT_ORDER.items(), *((name, "ascending") for name in MEASURES if name not in _SORT_ORDER)])

    keys = queries.origins, database.origins
    indices = {key: index for index, key in enumerate(sorted({*keys[0], *keys[1]}))}
    query_indices, target_indices = (np.array([indices[key] for key in side], np.int32) for side in keys)
    lengths = np.zeros(len(indices), np.int32)
    lengths[target_indices], lengths[query_indices] = database.lengths, queries.lengths
    names, genomes = (pa.array(column, pa.string()) for column in zip(*indices, strict=True))
    query, target = query_indices[rows["query"].to_numpy()], target_indices[rows["target"].to_numpy()]
    notes: Notes = {
        "hits": len(rows),
        "queries": len(queries),
        "queries without a hit on another protein": len(queries) - len(find_unique(query[query != target])),
        "proteins searched": len(database),
        "genomes": len(genomes.unique()),
        **settings,
    }
    measures = {name: rows[name].to_numpy().astype(dtype, copy=False) for name, dtype in MEASURES.items()}
    notes |= queries.notes | database.notes
    return Hits(
        names, query, target, measures, genomes, lengths, notes=notes, genes=_collect_genes(indices, queries, database)
    )


def _choose_engine(queries: Proteins, database: Proteins) -> defaults.Engine:
    """Choose the engine by input size alone, so that an input gives the same hits on every machine."""
    cells = int(queries.lengths.sum()) * int(database.lengths.sum())
    if cells <= defaults.MAX_PHMMER_RESIDUES**2:
        return "phmmer"
    if not is_installed("diamond"):
        raise InputError(
            f"phmmer would need {cells / _PHMMER_CELLS_PER_HOUR:,.1f} core hours or more to search {len(queries):,} "
            f"proteins against {len(database):,}. Install DIAMOND (Bioconda: diamond; Debian: diamond-aligner), which "
            "is then used, or set `engine` to phmmer."
        )
    return "diamond"


def _validate_evalue(name: str, threshold: float) -> None:
    if not 0 < threshold < float("inf"):
        raise InputError(f"`{name}` must be finite and > 0; got {threshold:g}.")


def _validate_shared_identifiers(queries: Proteins, database: Proteins) -> None:
    """Check that a protein in both `queries` and `database` has the same sequence in each."""
    query_sequences = dict(zip(queries.origins, queries.sequences, strict=True))
    for (name, genome), sequence in zip(database.origins, database.sequences, strict=True):
        if query_sequences.get((name, genome), sequence) != sequence:
            raise InputError(
                f"The queries and the database are both called {genome!r}, but have different sequences for {name}. "
                "Rename one of the files."
            )


def _collect_genes(origins: Iterable[tuple[str, str]], queries: Proteins, database: Proteins) -> pa.Array | None:
    """Return each protein's gene, defaulting to its identifier, or None if no FASTA header states a gene."""
    gene_by_origin = {
        origin: gene
        for proteins in (database, queries)
        for origin, gene in zip(proteins.origins, proteins.rows["gene"].to_pylist(), strict=True)
        if gene
    }
    return (
        pa.array([gene_by_origin.get((name, genome), name) for name, genome in origins], pa.string())
        if gene_by_origin
        else None
    )


def _build_profile_alignment(query: str, sequence: str, members: ProfileMembers, labels: list[str]) -> Alignment:
    # A protein may join with several segments.
    names, label_counts = [query], Counter([query])
    for index, _ in members:
        label_counts[labels[index]] += 1
        names.append(
            labels[index] if label_counts[labels[index]] == 1 else f"{labels[index]}~{label_counts[labels[index]]}"
        )
    return Alignment.from_rows(
        query, names, [row.encode() for row in (sequence, *(row for _, row in members))], "protein"
    )
