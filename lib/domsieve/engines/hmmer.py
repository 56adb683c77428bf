"""Drivers of HMMER's phmmer and jackhmmer through pyhmmer, and the result types that all search engines share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.core.hits import DOMAIN_EVALUE, MEASURES
from domsieve.errors import InputError
from domsieve.util.parallel import track_progress

HIT_SCHEMA = pa.schema(
    {"query": pa.int32(), "target": pa.int32()} | {n: pa.from_numpy_dtype(t) for n, t in MEASURES.items()}
)
"""The output of every engine. Query and target are sequence indices, so identifiers never reach a program."""

MAX_SEQUENCE_LENGTH = 100_000  # HMMER's own limit
# Memory grows with the product of two lengths: a protein of 36,805 residues against itself took over 24 GB.
_WINDOW, _OVERLAP = 4000, 400

type ProfileMembers = list[tuple[int, str]]
"""The sequences in a profile: each one's index in the profile database, and its row on the query's columns."""

_QUERY_NAME = "query"
# Memory grows with the product of two lengths, and a profile cannot be built in windows.
_MAX_JACKHMMER_LENGTH, _BYTES_PER_CELL = 10_000, 24


@dataclass(frozen=True)
class IterationParameters:
    rounds: int
    inclusion_evalue: float
    composition_stats: bool
    max_evalue: float


class QueryHits(NamedTuple):
    rows: pa.Table
    members: list[ProfileMembers]
    """One list for each query."""
    version: str


def run_phmmer(queries: Sequence[str], targets: Sequence[str], max_evalue: float) -> tuple[pa.Table, str]:
    """Search with phmmer. Return a table with one row per domain, and the engine's name and version."""
    import pyhmmer

    query_windows, target_windows = _split_into_windows(queries), _split_into_windows(targets)
    blocks = (digitise_sequences(windows["residues"].to_pylist()) for windows in (query_windows, target_windows))
    rows = _tabulate_hits(pyhmmer.hmmer.phmmer(*blocks, cpus=pa.cpu_count(), E=max_evalue), len(query_windows))
    columns = dict(zip(HIT_SCHEMA.names, rows.columns, strict=True))
    for side, windows in (("query", query_windows), ("target", target_windows)):
        columns[side], offsets = (windows[name].take(rows[side]) for name in ("protein", "offset"))
        columns |= {name: pc.add(rows[name], offsets) for name in (f"{side[0]}start", f"{side[0]}end")}
    return pa.table(columns).cast(HIT_SCHEMA), f"phmmer (pyhmmer {version('pyhmmer')})"


def run_jackhmmer(
    queries: Sequence[str], profile_database: Sequence[str], targets: Sequence[str], parameters: IterationParameters
) -> QueryHits:
    """Build each query's profile from `profile_database` with jackhmmer, and search `targets` with it."""
    from pyhmmer import hmmer, plan7

    if (max_length := max(map(len, queries))) > _MAX_JACKHMMER_LENGTH:
        raise InputError(
            f"A query of {max_length:,} residues may need {_BYTES_PER_CELL * max_length**2 / 1e9:.0f} GB in "
            f"jackhmmer; the limit is {_MAX_JACKHMMER_LENGTH:,}. Cut such proteins into domains, or use psiblast."
        )
    query_block = digitise_sequences(queries)
    for query in query_block:
        query.name = _QUERY_NAME
    last_rounds: Any = hmmer.jackhmmer(
        query_block,
        digitise_sequences(profile_database),
        max_iterations=parameters.rounds,
        incE=parameters.inclusion_evalue,
        incdomE=parameters.inclusion_evalue,
        cpus=pa.cpu_count(),
    )
    builder, background = (
        plan7.Builder(query_block.alphabet, architecture="hand"),
        plan7.Background(query_block.alphabet),
    )
    profiles, members = [], []
    for last_round in track_progress(last_rounds, "Building profiles", len(queries)):
        members.append(_extract_profile_members(last_round.msa))
        # `last_round.hmm` predates that round's hits. It is kept only if there are none: it is then the query's own.
        profiles.append(builder.build_msa(last_round.msa, background)[0] if members[-1] else last_round.hmm)
    results = hmmer.hmmsearch(profiles, digitise_sequences(targets), cpus=pa.cpu_count(), E=parameters.max_evalue)
    return QueryHits(_tabulate_hits(results, len(queries)), members, f"jackhmmer (pyhmmer {version('pyhmmer')})")


def digitise_sequences(sequences: Sequence[str]) -> Any:
    """Convert `sequences` to a pyhmmer `DigitalSequenceBlock`, named by their indices."""
    from pyhmmer import easel

    if (max_length := max(map(len, sequences))) > MAX_SEQUENCE_LENGTH:
        raise InputError(
            f"HMMER takes proteins of up to {MAX_SEQUENCE_LENGTH:,} residues, not {max_length:,}. Use another engine."
        )
    alphabet = easel.Alphabet.amino()
    texts = (easel.TextSequence(name=str(index), sequence=text) for index, text in enumerate(sequences))
    return easel.DigitalSequenceBlock(alphabet, (text.digitize(alphabet) for text in texts))


def _split_into_windows(sequences: Sequence[str]) -> pa.Table:
    """Split sequences longer than `_WINDOW` into overlapping windows; shorter ones stay whole."""
    windows = [
        {"protein": protein, "offset": offset, "residues": sequence[offset : offset + _WINDOW]}
        for protein, sequence in enumerate(sequences)
        for offset in range(0, max(len(sequence) - _OVERLAP, 1), _WINDOW - _OVERLAP)
    ]
    return pa.Table.from_pylist(windows)


def _tabulate_hits(results: Iterable[Any], query_count: int) -> pa.Table:
    """Convert pyhmmer's `TopHits`, in query order, to a table with `HIT_SCHEMA`."""
    tables = [HIT_SCHEMA.empty_table()]
    for query, hits in enumerate(track_progress(results, "Searching", query_count)):
        if rows := [row for hit in hits.reported for row in _iter_domain_rows(query, hit)]:
            tables.append(pa.table(list(zip(*rows, strict=True)), schema=HIT_SCHEMA))
    return pa.concat_tables(tables)


def _iter_domain_rows(query: int, hit: Any) -> Iterator[tuple[float, ...]]:
    """Yield one row per domain, with its own coordinates and the whole hit's E-value, score and identity."""
    domains = [domain for domain in hit.domains if domain.c_evalue <= DOMAIN_EVALUE] or [hit.best_domain]
    alignments = [domain.alignment for domain in domains]
    matches = "".join(alignment.identity_sequence for alignment in alignments)  # a letter where they are identical
    identity = 100 * (len(matches) - matches.count(" ") - matches.count("+")) / len(matches)
    hit_fields = (query, int(hit.name), float(f"{hit.evalue:.3g}"), round(hit.score, 1), round(identity, 1))
    for alignment in alignments:
        yield *hit_fields, alignment.hmm_from, alignment.hmm_to, alignment.target_from, alignment.target_to


def _extract_profile_members(alignment: Any) -> ProfileMembers:
    rows = dict(zip(alignment.names, alignment.textize().alignment, strict=True))
    columns = [column for column, letter in enumerate(rows.pop(_QUERY_NAME)) if letter.isalpha()]
    return [(int(name.partition("/")[0]), "".join(row[column] for column in columns)) for name, row in rows.items()]
