"""Detection of whether the input of `orthologs` holds hits, alignments or gene trees."""

from collections.abc import Sequence

from domsieve import defaults
from domsieve.errors import InputError
from domsieve.formats.alignments.reader import is_alignment_text
from domsieve.formats.hits import reports as hhr
from domsieve.formats.inputs import Input, iter_text_chunks
from domsieve.formats.newick import is_tree_file


def detect_homology_format(files: Sequence[Input]) -> defaults.OrthologyFormat:
    """Detect the common format of `files` from their first chunks. Empty files are ignored."""
    file_by_format = {file_format: file for file in reversed(files) if (file_format := _detect_file_format(file))}
    if not file_by_format:
        raise InputError("There is no input, or it is empty. Provide hits, alignments or gene trees.")
    if len(file_by_format) > 1:
        conflict = ", but ".join(
            f"{file.label} holds {file_format}" for file_format, file in sorted(file_by_format.items())
        )
        raise InputError(f"{conflict}. Provide one kind of input; proteomes belong in `species`.")
    return next(iter(file_by_format))


def _detect_file_format(file: Input) -> defaults.OrthologyFormat | None:
    head = next(iter_text_chunks(file), None)
    if head is None or not head.data.strip():
        return None
    if is_tree_file(head):
        return "trees"
    return "alignments" if is_alignment_text(head) and not hhr.is_report(head) else "hits"
