"""Domain assignment for proteins in memory, and the tables of its results."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domsieve import defaults
from domsieve.core.overlaps import is_overlapped_sorted
from domsieve.core.proteins import Proteins
from domsieve.engines.hmmer import MAX_SEQUENCE_LENGTH
from domsieve.errors import InputError
from domsieve.formats.hmm import ProfileLibrary
from domsieve.search.hmmsearch import SearchSettings, search_sequences

_DIGEST_BYTES = 16
_COLUMNS = [
    *("genome", "protein", "family", "evalue", "score", "start", "end", "name", "overlapped", "gene"),
    *("hmm_start", "hmm_end", "sequence_score", "curated", "protein_length", "hmm_length", "bias", "gathering"),
    "library_size",
]
_SORT_COLUMNS = ("genome", "protein", "start", "end", "family", "evalue", "score", "name", "hmm_start", "hmm_end")


@dataclass(frozen=True, eq=False)
class DomainHits:
    """The domains of some proteins. The tables have the columns of `assign`'s assignments.tsv."""

    assignments: pd.DataFrame
    decoys: pd.DataFrame | None
    """The hits on the reversed proteins, if they were requested."""
    sequences: int
    """The number of distinct sequences, less those of a collection's earlier batches."""


def assign_domains(
    proteins: Proteins,
    profiles: ProfileLibrary,
    *,
    max_evalue: float = defaults.ASSIGN_MAX_EVALUE,
    search_space: int = defaults.SEARCH_SPACE,
    decoys: bool = False,
) -> DomainHits:
    """Find every domain that `hmmsearch -Z search_space` finds, weak and overlapping ones included.

    A protein's hits depend on its sequence alone, so genomes may be searched together or apart. For a collection that
    may not fit in memory, use `iter_domain_hits`.

    Args:
        proteins: From `read_proteins`.
        profiles: From `ProfileLibrary.read`.
        max_evalue: The maximum independent E-value of a domain. Unless it is below the default, a domain that
            passes its profile's gathering thresholds is kept whatever its E-value.
        search_space: The number of proteins that E-values are computed for, whatever a genome really has.
        decoys: Also search the reversed proteins, where every hit is a false positive.

    Returns:
        A row for each domain, sorted by genome, protein and position.

    Raises:
        InputError: A setting is out of range, a protein is too long for HMMER, or a profile is damaged.
    """
    settings = SearchSettings(max_evalue, search_space, decoys)
    validate_searchable(proteins)
    sequences, digests = deduplicate_sequences(proteins)
    return expand_hits(search_sequences(sequences, profiles, settings), proteins, digests, settings, len(sequences))


def validate_searchable(proteins: Proteins) -> None:
    longest = int(np.argmax(proteins.lengths))
    if proteins.lengths[longest] > MAX_SEQUENCE_LENGTH:
        raise InputError(
            f"{proteins.genomes[longest]}: {proteins.names[longest]} has {proteins.lengths[longest]:,} residues, "
            f"and HMMER takes up to {MAX_SEQUENCE_LENGTH:,}. Remove that record, or split it."
        )


def deduplicate_sequences(proteins: Proteins) -> tuple[dict[str, str], pa.Array]:
    """Return the distinct sequences by digest, and each protein's digest."""
    encoded = proteins.rows["sequence"].combine_chunks().dictionary_encode()
    sequences = encoded.dictionary.to_pylist()
    digests = [blake2b(sequence.encode(), digest_size=_DIGEST_BYTES).hexdigest() for sequence in sequences]
    return dict(zip(digests, sequences, strict=True)), pa.array(digests).take(encoded.indices)


def expand_hits(
    hits: pa.Table, proteins: Proteins, digests: pa.Array, settings: SearchSettings, sequence_count: int
) -> DomainHits:
    """Repeat each row of `HIT_SCHEMA` for every protein that has its digest."""
    labels = proteins.rows.select(["genome", "protein", "gene"]).append_column("digest", digests)
    rows = hits.join(labels, "digest", join_type="inner").sort_by([(column, "ascending") for column in _SORT_COLUMNS])
    assignments = _to_frame(rows.filter(pc.invert(rows["is_decoy"])), settings.search_space)
    decoys = _to_frame(rows.filter(rows["is_decoy"]), settings.search_space) if settings.decoys else None
    return DomainHits(assignments, decoys, sequence_count)


def _to_frame(rows: pa.Table, search_space: int) -> pd.DataFrame:
    rows = rows.append_column("overlapped", pa.array(is_overlapped_sorted(rows)))
    frame: pd.DataFrame = rows.select(_COLUMNS).to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    frame["overlapped"] = frame["overlapped"].astype(bool)
    return frame if search_space == defaults.SEARCH_SPACE else frame.assign(search_space=search_space)
