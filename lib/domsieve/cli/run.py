"""One run of a command: its output directory, threads, figures, warnings and summary."""

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

import domsieve
from domsieve.core.notes import Notes
from domsieve.errors import DomsieveWarning, format_list
from domsieve.version import VERSION

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from matplotlib.figure import Figure

type Figures = Iterator[tuple[str, "Figure"]]
"""Pairs of file stem and figure, drawn lazily."""

_MAX_LINE_LENGTH = 400


@dataclass(frozen=True)
class Invocation:
    """How a command was called, apart from the values of its own options."""

    command: str
    output_directory: Path
    threads: int | None
    draws_figures: bool
    input_paths: Collection[Path]
    explicit_options: Collection[str]
    """Names of the parameters that were set on the command line."""
    translate_message: Callable[[str], str]


@dataclass
class Run:
    """The outputs of a run in progress."""

    directory: Path
    """The staging directory. Its files are moved to --out only if the run succeeds."""
    draws_figures: bool
    notes: Notes = field(default_factory=dict)

    def write_tables(self, tables: Mapping[str, "pd.DataFrame | pa.Table | None"]) -> None:
        """Write each table that is not None as NAME.tsv."""
        for name, table in tables.items():
            if table is not None:
                domsieve.write_table(table, self.directory / f"{name}.tsv")

    def save_figures(self, figures: Iterable[tuple[str, "Figure"]]) -> None:
        if self.draws_figures:
            domsieve.save_figures(figures, self.directory)


@contextmanager
def start_run(invocation: Invocation, output_patterns: Iterable[str]) -> Iterator[Run]:
    """Stage files that match `output_patterns`. On success, write the summary, commit the files and print it."""
    from domsieve.cli.output import OutputDirectory
    from domsieve.cli.output_record import SUMMARY
    from domsieve.formats.tsv import write_summary
    from domsieve.util.parallel import is_progress_shown, use_threads

    if invocation.threads:
        use_threads(invocation.threads)
    is_progress_shown.set(True)
    patterns = [*output_patterns, SUMMARY, "figures.pdf"]
    output = OutputDirectory(invocation.output_directory, invocation.command, patterns, invocation.input_paths)
    with output.stage_files() as (staging_directory, plan):
        run = Run(staging_directory, invocation.draws_figures)
        with _collect_warnings() as messages:
            yield run
        if plan.renamed:
            run.notes["earlier results renamed to"] = format_list(entry.to_backup().name for entry in plan.renamed)
        run.notes |= {"domsieve command": invocation.command, "domsieve version": VERSION}
        # Sorted, because worker threads warn in no fixed order.
        warning_rows = [("warning", invocation.translate_message(message)) for message in sorted(messages)]
        rows = [*warning_rows, *run.notes.items()]
        write_summary(rows, staging_directory / SUMMARY)
    for item, value in rows:
        line = f"{item}: {value}"
        click.echo(line if len(line) <= _MAX_LINE_LENGTH else f"{line[:_MAX_LINE_LENGTH]}... (see summary.tsv)")


@contextmanager
def _collect_warnings() -> Iterator[set[str]]:
    """Yield a set that receives every thread's `DomsieveWarning` messages on exit. Other warnings are shown."""
    messages: set[str] = set()
    try:
        with warnings.catch_warnings(record=True, action="always", category=DomsieveWarning) as records:
            yield messages
    finally:
        for record in records:
            if issubclass(record.category, DomsieveWarning):
                messages.add(str(record.message))
            else:
                warnings.showwarning(record.message, record.category, record.filename, record.lineno)


def make_file_stems(names: Iterable[str]) -> dict[str, str]:
    """Map each distinct name to a safe file stem, numbered so that the files sort in the order of `names`.

    >>> make_file_stems(["b/c", "a"])
    {'b/c': '01_b_c', 'a': '02_a'}
    """
    numbered = enumerate(dict.fromkeys(names), start=1)
    return {name: f"{number:02}_{re.sub(r'[^A-Za-z0-9.-]+', '_', name)[:60]}" for number, name in numbered}
