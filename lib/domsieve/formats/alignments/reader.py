"""Read alignments from files in any supported format, one or more per file."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, get_args

from domsieve import defaults
from domsieve.core.alignment import Alignment, Alignments, Alphabet
from domsieve.core.notes import Notes
from domsieve.errors import InputError, format_counted_list, format_list, validate_choice, validate_no_problems
from domsieve.formats.alignments import blocks, stockholm
from domsieve.formats.alignments.rows import ParsedAlignment, parse_a3m, parse_fasta, parse_fasta_or_a3m
from domsieve.formats.inputs import Input, Inputs, name_inputs
from domsieve.formats.text import Text
from domsieve.util.parallel import track_progress
from domsieve.util.spill import LazySequence, SpillStore

_SAMPLE_BYTES = 2**14
_DUPLICATE_NAMES_REMARK = "sequences that share a name, all kept (FASTA holds one alignment a file)"
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()  # in alignments copied from a web page


class _Format(NamedTuple):
    parse: Callable[[bytes], ParsedAlignment]
    signature: re.Pattern[bytes] | None = None
    """Identifies the format. The earliest signature in a file takes precedence."""
    start: re.Pattern[bytes] | None = None
    """Matches the start of each alignment, if a file can hold several."""


class _AlignmentEntry(NamedTuple):
    name: str
    load: Callable[[], Alignment]
    label: str
    qualified_name: str
    """The fallback if `name` is not unique."""
    remarks: tuple[str, ...]

    def load_renamed(self) -> Alignment:
        return replace(self.load(), name=self.name)


_FORMATS = {
    "fasta": _Format(parse_fasta, re.compile(rb"^[ \t]*>", re.MULTILINE)),
    "a2m": _Format(parse_a3m),
    "a3m": _Format(parse_a3m),
    "stockholm": _Format(stockholm.parse_stockholm, stockholm.HEADER, stockholm.HEADER),
    "nexus": _Format(blocks.parse_nexus, blocks.NEXUS_HEADER, blocks.NEXUS_BLOCK),
    "msf": _Format(blocks.parse_msf, blocks.MSF_HEADER, blocks.MSF_HEADER),
    "clustal": _Format(blocks.parse_clustal, blocks.CLUSTAL_HEADER, blocks.CLUSTAL_HEADER),
    "phylip": _Format(blocks.parse_phylip, blocks.PHYLIP_HEADER, blocks.PHYLIP_HEADER),
}


def read_alignments(
    inputs: Inputs,
    *,
    format: defaults.AlignmentFormat = defaults.ALIGNMENT_FORMAT,
    alphabet: defaults.AlphabetChoice = defaults.ALPHABET,
    skip_bad: bool = False,
    allow_single: bool = False,
    allow_empty: bool = False,
    spool: bool = False,
) -> Alignments:
    """Read protein or nucleotide alignments: FASTA, A2M, A3M, Stockholm, Clustal, MSF, PHYLIP or NEXUS.

    An alignment is named after its file. Several in one file are named by their Stockholm IDs, or else numbered.

    Args:
        inputs: A path, several paths, or a mapping of names to paths.
        format: Detected automatically by default.
        alphabet: By default, nucleotides if 90% of the residues are A, C, G, T or U.
        skip_bad: List unreadable alignments in `skipped` instead of raising an error.
        allow_single: Accept a single sequence, as written for a family of one or a search without hits.
        allow_empty: Accept an empty file, as `domsieve search` writes if no query has a homologue.
        spool: Store the alignments in a temporary file, and load each only while it is in use.

    Returns:
        The alignments, sorted by name.

    Raises:
        InputError: An alignment is unreadable, unaligned or a single sequence. The message lists them.
    """
    validate_choice("format", format, get_args(defaults.AlignmentFormat))
    validate_choice("alphabet", alphabet, get_args(defaults.AlphabetChoice))
    files = sorted(name_inputs(inputs), key=lambda file: (file.name, file.path))
    if not files:
        raise InputError("There is no input. Provide one or more alignments.")
    entries, problems, empty_files, store = [], {}, [], SpillStore()
    explicit_alphabet = None if alphabet == "auto" else alphabet
    for file in track_progress(files, "Reading", len(files)):
        outcome = None
        for name, outcome in _read_file(file, format, explicit_alphabet, allow_single, allow_empty):
            if isinstance(outcome, InputError):
                problems[outcome.args[0]] = name
            else:
                entries.append(outcome._replace(load=store.store(outcome.load())) if spool else outcome)
        if outcome is None:
            empty_files.append(file.name)
    validate_no_problems("alignments", list(problems), len(entries), skip_bad)

    entries, remarks = _assign_unique_names(entries), defaultdict(list)
    for entry in entries:
        for remark in entry.remarks:
            remarks[remark].append(entry.name)
    notes: Notes = {remark: format_list(names) for remark, names in remarks.items()}
    if empty_files:
        notes["empty files, read as no alignments"] = format_counted_list(empty_files)
    skipped = [(name, problem) for problem, name in problems.items()]
    if skipped:
        notes["bad alignments, skipped"] = format_counted_list([name for name, _ in skipped])
    members = LazySequence([entry.load_renamed for entry in entries])
    return Alignments(members if spool else list(members), notes, skipped)


def is_alignment_text(text: Text) -> bool:
    """Test whether the start of `text` has the signature of an alignment format."""
    sample = text.data.lstrip()[:_SAMPLE_BYTES]
    return any(file_format.signature and file_format.signature.search(sample) for file_format in _FORMATS.values())


def detect_alignment_format(text: Text) -> str:
    sample = text.data.lstrip()[:_SAMPLE_BYTES]
    if not sample:
        raise text.make_error("the file is empty, as after a search without homologues. Provide an alignment.")
    if sample.startswith(b">"):
        return "fasta"
    offsets = {
        name: match.start()
        for name, file_format in _FORMATS.items()
        if file_format.signature and (match := file_format.signature.search(sample))
    }
    if not offsets:
        raise text.make_error(
            f"this is not an alignment in a known format; it begins {sample[:40].decode(errors='ignore')!r}. "
            "Provide FASTA, A2M, A3M, Stockholm, Clustal, MSF, PHYLIP or NEXUS."
        )
    return min(offsets, key=offsets.__getitem__)


def _read_file(
    file: Input, format: str, alphabet: Alphabet | None, allow_single: bool, allow_empty: bool
) -> Iterator[tuple[str, _AlignmentEntry | InputError]]:
    try:
        text = file.read()
        text = replace(text, data=text.data.replace(_NO_BREAK_SPACE, b" "))
        if allow_empty and not text.data.lstrip():
            return
        file_format = _FORMATS[detect_alignment_format(text) if format == "auto" else format]
    except InputError as error:
        yield file.name, error
        return
    parse = parse_fasta_or_a3m if format == "auto" and file_format is _FORMATS["fasta"] else file_format.parse
    parts = _split_alignments(text.data, file_format.start)
    for part, (name, qualified_name, label) in zip(parts, _iter_names(file, parts, file_format), strict=True):
        try:
            rows = parse(part)
            if rows.has_match_dots():
                rows = rows.expand_match_dots()
            alignment = Alignment.from_rows(
                name, rows.identifiers, rows.rows, alphabet, rows.insertions, allow_single=allow_single
            )
        except InputError as error:
            yield name, InputError(f"{label}: {error}")
        else:
            has_duplicate_names = len(set(rows.identifiers)) < alignment.depth
            remarks = rows.remarks + ((_DUPLICATE_NAMES_REMARK,) if has_duplicate_names else ())
            load = partial(replace, alignment, origins=rows.origins, genes=rows.genes, products=rows.products)
            yield name, _AlignmentEntry(name, load, label, qualified_name, remarks)


def _iter_names(file: Input, parts: list[bytes], format: _Format) -> Iterator[tuple[str, str, str]]:
    """Yield the name, the qualified name and the label for messages of each alignment in a file."""
    stockholm_ids = [stockholm.parse_stockholm_id(part) if format is _FORMATS["stockholm"] else None for part in parts]
    # `align` names its families even when there is only one.
    if len(parts) == 1 and not (stockholm_ids[0] and stockholm.AUTHOR_MARK.search(parts[0])):
        yield file.name, file.path.name, file.label
        return
    id_counts = Counter(stockholm_ids)
    for number, stockholm_id in enumerate(stockholm_ids, start=1):
        suffix = f"_{number:0{len(str(len(parts)))}}"
        if stockholm_id and id_counts[stockholm_id] > 1:
            stockholm_id += suffix
        yield (
            stockholm_id or file.name + suffix,
            f"{file.name}/{stockholm_id or number}",
            f"{file.label}, alignment {stockholm_id or number}",
        )


def _split_alignments(data: bytes, start: re.Pattern[bytes] | None) -> list[bytes]:
    starts = [match.start() for match in start.finditer(data)] if start else []
    return [data[begin:end] for begin, end in zip(starts, [*starts[1:], None], strict=False)] or [data]


def _assign_unique_names(entries: list[_AlignmentEntry]) -> list[_AlignmentEntry]:
    name_counts = Counter(entry.name for entry in entries)
    entries_by_name = defaultdict(list)
    for entry in entries:
        entries_by_name[entry.name if name_counts[entry.name] == 1 else entry.qualified_name].append(entry)
    for name, duplicates in entries_by_name.items():
        if len(duplicates) > 1:
            labels = format_list(entry.label for entry in duplicates)
            raise InputError(f"{labels} would all be called {name!r}. Assign unique names in a manifest.")
    return [entry._replace(name=name) for name, (entry,) in sorted(entries_by_name.items())]
