"""Reading the queries of fold recognition: protein sequences, alignments, or both."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from domsieve import defaults
from domsieve.core.alignment import Alignments
from domsieve.core.notes import Notes
from domsieve.core.queries import Queries, Query
from domsieve.errors import InputError, format_counted_list, format_list, validate_choice
from domsieve.formats.alignments.reader import detect_alignment_format, read_alignments
from domsieve.formats.alignments.rows import parse_fasta
from domsieve.formats.fasta import is_genbank, read_proteins
from domsieve.formats.inputs import Input, Inputs, name_inputs

_INSERTION_CHARACTERS = b"abcdefghijklmnopqrstuvwxyz."
_AMBIGUOUS = "files of equally long sequences without gaps, read as separate queries and not as alignments"


def read_queries(
    inputs: Inputs, *, alignments: Inputs = (), format: defaults.QueryFormat = defaults.QUERY_FORMAT
) -> Queries:
    """Read the queries for `recognise_folds`.

    In a sequence file, each sequence is a query and the file is its genome. An alignment is one query: its first
    sequence, named as by `read_alignments`.

    Args:
        inputs: A path, several paths, or a mapping of names to paths.
        alignments: Homologues of the sequences in `inputs`, such as those from `search_with_profiles`. An alignment is
            attached to each query with the sequence of its first row. Empty files are allowed.
        format: By default, FASTA is read as an alignment if it has gaps or A3M insertions and its rows are aligned.

    Returns:
        The queries, sorted by name and genome.

    Raises:
        InputError: If a file holds neither protein sequences nor protein alignments, or no alignment matches a query.
    """
    validate_choice("format", format, get_args(defaults.QueryFormat))
    files = sorted(name_inputs(inputs), key=lambda file: (file.name, file.path))
    if not files:
        raise InputError("There is no input. Provide protein sequences or alignments.")
    formats = {file: _detect_query_format(file) if format == "auto" else format for file in files}
    queries: list[Query] = []
    notes: Notes = {}
    if sequence_files := [file for file in files if formats[file] in ("sequences", _AMBIGUOUS)]:
        proteins = read_proteins(sequence_files)
        queries += map(Query, proteins.names, proteins.genomes, proteins.sequences)
        notes |= proteins.notes
    if ambiguous := [file.name for file in files if formats[file] == _AMBIGUOUS]:
        notes[_AMBIGUOUS] = format_list(ambiguous)
    if homologue_files := name_inputs(alignments):
        homologues = read_alignments(
            homologue_files, alphabet="protein", allow_single=True, allow_empty=True, spool=True
        )
        notes |= homologues.notes
        queries = _attach_homologues(queries, homologues, notes)
    if alignment_files := [file for file in files if formats[file] in ("alignments", "a2m")]:
        families = read_alignments(
            alignment_files, format="a2m" if format == "a2m" else "auto", allow_single=True, spool=True
        )
        notes |= families.notes
        queries += _iter_alignment_queries(families)
    return Queries.from_queries(queries, notes)


def _detect_query_format(file: Input) -> str:
    text = file.read()
    if is_genbank(text):
        return "sequences"
    try:
        if detect_alignment_format(text) != "fasta":
            return "alignments"
        rows = [row.rstrip(b"*") for row in parse_fasta(text.data).rows]
    except InputError:
        return "sequences"  # the FASTA reader reports the error
    lengths, match_counts = (
        {len(row) for row in rows},
        {len(row.translate(None, _INSERTION_CHARACTERS)) for row in rows},
    )
    if len(rows) < 2:
        return "sequences"
    if len(lengths) == 1:
        # A final dot may be a stop, as gffread writes it.
        return "alignments" if any(b"-" in row or b"." in row[:-1] for row in rows) else _AMBIGUOUS
    # If most rows have gaps, it is a malformed alignment, which the alignment reader reports.
    is_gapped = sum(b"-" in row for row in rows) > len(rows) / 2
    return "alignments" if is_gapped or (len(match_counts) == 1 and 0 not in match_counts) else "sequences"


def _iter_alignment_queries(alignments: Alignments) -> Iterator[Query]:
    for index, alignment in enumerate(alignments):
        if alignment.alphabet != "protein":
            raise InputError(f"{alignment.name} is an alignment of nucleotides. Provide the proteins' alignment.")
        if not (sequence := alignment.get_sequence(0)[0]):
            raise InputError(f"{alignment.name}: the first row holds only gaps. Put the query first.")
        yield Query(alignment.name, "", sequence, partial(alignments.__getitem__, index))


def _attach_homologues(queries: list[Query], alignments: Alignments, notes: Notes) -> list[Query]:
    """Attach to each query the alignment that starts with its sequence, preferring one with its name."""
    aligned, sequences = list(_iter_alignment_queries(alignments)), {query.sequence for query in queries}
    unused = [query.name for query in aligned if query.sequence not in sequences]
    if unused and len(unused) == len(aligned):
        raise InputError(
            f"No query has the sequence in the first row of {format_list(unused, 3)}. Provide the alignments of these "
            "queries, each with its query first, or pass the alignments themselves as the queries."
        )
    if unused:
        notes["alignments whose first row is no query, left out"] = format_counted_list(unused)
    by_sequence = {query.sequence: query.homologues for query in aligned}
    by_name = {(query.name, query.sequence): query.homologues for query in aligned}
    return [
        query._replace(homologues=by_name.get((query.name, query.sequence), by_sequence.get(query.sequence)))
        for query in queries
    ]
