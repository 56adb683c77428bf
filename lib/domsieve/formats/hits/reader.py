"""Streaming of a hit table into `Hits`."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve.core.hits import MEASURES, POSITIONS, Hits
from domsieve.defaults import MAX_FILE_BYTES
from domsieve.errors import InputError, validate_choice, warn
from domsieve.formats.hits import reports as hhr
from domsieve.formats.hits.layout import CONVERGED, UNNAMED, Layout, find_layout
from domsieve.formats.hits.reports import MISSING_FOOTER_WARNING, has_footer, validate_not_report, validate_not_result
from domsieve.formats.hits.rows import drop_insignificant_domains, has_repeated_rounds, read_rows, select_round
from domsieve.formats.inputs import Input, iter_text_chunks, name_inputs
from domsieve.formats.table import Table
from domsieve.formats.text import CHUNK_BYTES, PathLike, Text, translate_read_errors
from domsieve.matching.identifiers import find_identifiers
from domsieve.matching.names import unify_spellings
from domsieve.util.parallel import map_in_threads, track_progress

ALL_FIELDS = (*MEASURES, "lengths", "genomes", "genes")

_SIDES = ("query", "target")
_GENOMES = ("query_genome", "target_genome")
_ROLES_BY_FIELD = {"lengths": ("qlen", "tlen"), "genomes": _GENOMES, "genes": (*_GENOMES, "query_gene", "target_gene")}
_MIN_BATCH_SIZE, _KEYS_PER_EXTRA_CHUNK = 8, 10_000
_MIN_SELF_HIT_FRACTION = 0.9
_KEY_SEPARATOR = "\t"
"""Between an identifier, its genome and its gene. It sorts before any letter, so these keys sort by identifier."""


@dataclass(frozen=True)
class _Block:
    """The rows of one chunk. Query and target are indices into `keys`."""

    keys: pa.Array
    lengths: NDArray[np.int32] | None
    rows: dict[str, NDArray[Any]]


def read_hits(
    source: PathLike | Input,
    *,
    fields: Collection[str] = ALL_FIELDS,
    columns: str | None = None,
    third_column: Literal["evalue", "score", "identity"] | None = None,
    round: int | None = None,
) -> Hits:
    """Read the hits of BLAST, DIAMOND, MMseqs2, Foldseek, HMMER, HHsearch or `domsieve search`, or any edges.

    The file is streamed: memory is 8 bytes a row, and 4 or 8 for each requested measure.

    Args:
        source: The file. Its format is detected automatically.
        fields: What to read, where the file has it, besides query and target: any of ``evalue score identity
            qstart qend tstart tend lengths genomes genes``. Without ``genomes`` a protein is its identifier alone.
        columns: The columns' names in order, for a table with no header and an unusual order.
        third_column: What an edge list without a header holds. It need not be stated for E-values.
        round: The round of PSI-BLAST to read; by default each query's last. Other hits are read whole.

    Returns:
        The hits, in file order.

    Raises:
        InputError: The file cannot be read, holds no hits, or holds something else.
    """
    for name in fields:
        validate_choice("fields", name, ALL_FIELDS)
    file = source if isinstance(source, Input) else name_inputs(source)[0]
    size = _validate_file_size(file)
    chunks = iter_text_chunks(file)
    first = next(chunks, Text(file.label, b""))
    validate_not_report(first)
    if hhr.is_report(first):
        first, chunks, columns = hhr.as_table(file.read()), iter(()), None
    head = Table.sniff(first)
    is_psiblast = CONVERGED.encode() in first.data or b"\n# Iteration: " in first.data
    if not head.rows:
        raise _make_no_hits_error(file)
    validate_not_result(head)
    layout = find_layout(head, columns)
    roles = {*_SIDES, UNNAMED, "domain_evalue", *fields, *(("evalue", *POSITIONS) if is_psiblast or round else ())}
    groups = [set(group) for name, group in _ROLES_BY_FIELD.items() if name in fields]
    roles = roles.union(*(group for group in groups if group <= layout.columns.keys()))

    def read_chunk(chunk: Text) -> _Block:
        start = layout.start if chunk is head.text else 0
        rows = read_rows(Table(chunk, layout.delimiter), layout, roles, start)
        return _encode_block(drop_insignificant_domains(rows) if "domain_evalue" in layout.columns else rows, chunk)

    blocks = map_in_threads(read_chunk, _iter_validated_chunks(head.text, chunks))
    keys, lengths, rows = _merge_blocks(track_progress(blocks, "Reading hits", size // CHUNK_BYTES + 1))
    if not len(keys):
        raise _make_no_hits_error(file)
    query, target = (rows.pop(side) for side in _SIDES)
    format = layout.name
    if UNNAMED in rows:
        role = third_column or _infer_third_column(rows[UNNAMED], head.text)
        rows, format = {role: rows[UNNAMED].astype(MEASURES[role], copy=False)}, f"{format} of query, target, {role}"
    _validate_measures(rows, head.text)
    if "identity" in rows and rows["identity"].max() <= 1:  # MMseqs2 and Foldseek give a fraction
        rows["identity"] *= 100
    names, genomes, genes = keys, None, None
    if "query_genome" in roles:
        parts = pc.split_pattern(keys, _KEY_SEPARATOR, max_splits=1 + ("query_gene" in roles))
        names, genomes = pc.list_element(parts, 0), pc.list_element(parts, 1)
        _validate_genome_names(genomes.unique().to_pylist(), file.label)
        genes = pc.list_element(parts, 2) if "query_gene" in roles else None
    hits = Hits(names, query, target, rows, genomes, lengths, file.label, {"format of the hits": format}, genes)
    hits = _unify_target_ids(hits)
    has_rounds = (is_psiblast and "evalue" in rows) or has_repeated_rounds(hits, is_expected=bool(round))
    if not has_rounds:
        _validate_unique_proteins(hits, layout, file, columns)
    return select_round(hits, round) if has_rounds else hits


def _validate_genome_names(names: list[str], label: str) -> None:
    """Reject all spelling variants: the proteins have been told apart by these names already."""
    for name, unified in zip(names, unify_spellings(names, f"{label}: the genomes"), strict=True):
        if name != unified:
            raise InputError(f"{label}: the genomes {name!a} and {unified!a} look like one name. Spell it one way.")


def _validate_unique_proteins(hits: Hits, layout: Layout, file: Input, columns: str | None) -> None:
    """Reject an identifier with whole self hits of different lengths, which names different proteins."""
    if "query_genome" in layout.columns or not layout.columns.keys() >= set(POSITIONS):
        return
    self_rows = np.flatnonzero(hits.query == hits.target)
    proteins = hits.query[self_rows]
    if not hits.measures.keys() >= set(POSITIONS):
        # The rows of a query are adjacent. Read the positions only if a protein finds itself in two such runs.
        runs = np.searchsorted(np.flatnonzero(hits.query[1:] != hits.query[:-1]), self_rows)
        if np.bincount(proteins[np.diff(runs, prepend=-1) > 0]).max(initial=0) > 1 and file.path.is_file():
            read_hits(file, fields=POSITIONS, columns=columns)
        return
    qstart, qend, tstart, tend = (hits.measures[name][self_rows] for name in ("qstart", "qend", "tstart", "tend"))
    is_whole = (qstart == 1) & (tstart == 1) & (qend == tend)
    proteins, lengths = proteins[is_whole], qend[is_whole]
    max_lengths = np.zeros(len(hits.names), lengths.dtype)
    np.maximum.at(max_lengths, proteins, lengths)
    if (is_short := lengths < _MIN_SELF_HIT_FRACTION * max_lengths[proteins]).any():
        index = is_short.argmax()
        raise InputError(
            f"{file.label}: {hits.names[proteins[index]]} aligns to itself over {lengths[index]} and over "
            f"{max_lengths[proteins[index]]} residues, so it names different proteins. Make the identifiers unique, "
            "or make the hits with `domsieve search`."
        )


def _unify_target_ids(hits: Hits) -> Hits:
    """Rename targets to their query identifiers: makeblastdb -parse_seqids shortens ``sp|P1|NAME`` to ``P1``."""
    if hits.genomes is not None or not pc.match_substring(hits.names, "|").true_count:
        return hits
    is_query = np.zeros(len(hits.names), bool)
    is_query[hits.query] = True
    queries, others = np.flatnonzero(is_query), np.flatnonzero(~is_query)
    query_indices = find_identifiers(hits.names.take(others), hits.names.take(queries))
    if not (count := np.count_nonzero(query_indices >= 0)):
        return hits
    canonical_indices = np.arange(len(hits.names))
    canonical_indices[others[query_indices >= 0]] = queries[query_indices[query_indices >= 0]]
    # Only a protein that finds itself under the other name shows that the likeness is no accident.
    if not ((canonical_indices[hits.target] == hits.query) & (hits.target != hits.query)).any():
        return hits
    kept_indices = np.unique(canonical_indices)
    codes = np.searchsorted(kept_indices, canonical_indices).astype(np.int32)
    return replace(
        hits,
        names=hits.names.take(kept_indices),
        query=codes[hits.query],
        target=codes[hits.target],
        lengths=None if hits.lengths is None else hits.lengths[kept_indices],
        notes=hits.notes | {"targets that are queries under another form of their name": int(count)},
    )


def _validate_file_size(file: Input) -> int:
    with translate_read_errors(file.label):
        size = file.path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{file.label}: its hits would need about {size / 1e9:.0f} GB of memory or more; the limit for one file is "
            f"{MAX_FILE_BYTES / 1e9:.0f} GB. Drop the weakest hits, or search fewer proteins."
        )
    return size


def _iter_validated_chunks(first: Text, others: Iterator[Text]) -> Iterator[Text]:
    """Yield all chunks. Check the footer before yielding the last one."""
    last = first
    for chunk in others:
        yield last
        last = chunk
    if has_footer(first, last) is False:
        warn(f"{MISSING_FOOTER_WARNING}: {first.label}.")
    yield last


def _make_no_hits_error(file: Input) -> InputError:
    return InputError(f"There are no hits in {file.label}. Check the search's output.")


def _encode_block(table: pa.Table, text: Text) -> _Block:
    sides = [table[side] for side in _SIDES]
    if "query_genome" in table.column_names:
        suffixes = [suffix for suffix in ("", "_genome", "_gene") if f"query{suffix}" in table.column_names]
        sides = [
            pc.binary_join_element_wise(*(table[side + suffix] for suffix in suffixes), _KEY_SEPARATOR)
            for side in _SIDES
        ]
    encoded = pa.concat_arrays([*sides[0].chunks, *sides[1].chunks, pa.array([], pa.string())]).dictionary_encode()
    codes = encoded.indices.to_numpy()
    rows = {"query": codes[: len(table)], "target": codes[len(table) :]}
    rows |= {role: table[role].to_numpy() for role in (*MEASURES, UNNAMED) if role in table.column_names}
    lengths = None
    if "qlen" in table.column_names:
        lengths = np.zeros(len(encoded.dictionary), np.int32)
        stated = np.concatenate([table[role].to_numpy() for role in _ROLES_BY_FIELD["lengths"]])
        np.maximum.at(lengths, codes, stated)
        # Some programs count a final stop on one side only.
        if (differs := lengths[codes] - stated > 1).any():
            raise text.make_error(
                f"{encoded.dictionary[codes[differs.argmax()]]} has two lengths, so it names different proteins. "
                "Make the identifiers unique, or make the hits with `domsieve search`."
            )
    return _Block(encoded.dictionary, lengths, rows)


def _merge_blocks(blocks: Iterable[_Block]) -> tuple[pa.Array, NDArray[np.int32] | None, dict[str, NDArray[Any]]]:
    """Merge blocks under one sorted list of keys. The columns grow in place, which avoids a second copy."""
    keys, lengths, count = pa.array([], pa.string()), np.zeros(0, np.int32), 0
    rows: dict[str, NDArray[Any]] = {}
    remaining = iter(blocks)
    # Each batch hashes all the known keys again, so the batches grow with them.
    while batch := list(islice(remaining, _MIN_BATCH_SIZE + len(keys) // _KEYS_PER_EXTRA_CHUNK)):
        # Codes go by first appearance, so the keys that are already known keep theirs.
        merged = pa.concat_arrays([keys, *(block.keys for block in batch)]).dictionary_encode()
        codes, keys = merged.indices.to_numpy()[len(keys) :], merged.dictionary
        lengths = np.pad(lengths, (0, len(keys) - len(lengths)))
        total = count + sum(len(block.rows["query"]) for block in batch)
        for role, values in batch[0].rows.items():
            rows.setdefault(role, np.empty(0, MEASURES.get(role, values.dtype))).resize(total, refcheck=False)
        for block in batch:
            block_codes, codes = codes[: len(block.keys)], codes[len(block.keys) :]
            end = count + len(block.rows["query"])
            for role, values in block.rows.items():
                rows[role][count:end] = block_codes.take(values) if role in _SIDES else values
            if block.lengths is not None:
                lengths[block_codes] = np.maximum(lengths[block_codes], block.lengths)
            count = end

    order = pc.sort_indices(keys).to_numpy()
    rank = np.argsort(order).astype(np.int32)
    for side in _SIDES:
        rows[side] = rank[rows[side]]
    return keys.take(order), lengths[order] if lengths.any() else None, rows


def _has_tiny_values(values: NDArray[np.float64]) -> bool:
    return bool(((values > 0) & (values <= 1e-5)).any())


def _infer_third_column(values: NDArray[np.float64], text: Text) -> str:
    """Recognise E-values by their range. Any other number could be a score or a distance."""
    if values.min() >= 0 and np.count_nonzero(values <= 1e-5) >= len(values) / 10 and _has_tiny_values(values):
        return "evalue"
    raise text.make_error(
        "its third column could hold scores, identities or distances. Set `columns` to 'query target score' "
        "(higher is better), 'query target identity' or 'query target evalue'."
    )


def _validate_measures(rows: dict[str, NDArray[Any]], text: Text) -> None:
    """Reject a column whose values contradict its role."""
    remedy = "Check the order of the headings, or name the columns (`columns`)."
    if (evalues := rows.get("evalue")) is not None:
        is_large = np.count_nonzero(evalues > 10) > len(evalues) / 2
        if evalues.min() < 0 or (is_large and not _has_tiny_values(evalues)):
            raise text.make_error(f"the column of E-values holds what look like scores or logarithms. {remedy}")
    for role, plural in (("score", "scores"), ("identity", "identities")):
        if role in rows and np.count_nonzero((rows[role] > 0) & (rows[role] <= 1e-5)) > len(rows[role]) / 4:
            raise text.make_error(f"the column of {plural} holds what look like E-values. {remedy}")
    identities = rows.get("identity")
    if identities is not None and not 0 <= identities.min() <= identities.max() <= 100:
        raise text.make_error(f"the column of identities holds numbers outside 0 to 100. {remedy}")
