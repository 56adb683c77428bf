"""An output directory that receives all of a run's files or none, and loses no file that it did not record."""

import errno
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from domsieve.cli.output_lock import lock_directory
from domsieve.cli.output_record import (
    SUMMARY,
    UNRECORDED_VERSION,
    RecordEntry,
    compute_sha256,
    find_unrecorded_run_time,
    read_record,
    write_record,
)
from domsieve.errors import InputError, format_list

_STAGING_PREFIX = ".unfinished-"


@dataclass(frozen=True)
class ReplacementPlan:
    """What a run does to the files that are already in its output directory."""

    deleted: list[RecordEntry]
    """Results of the same command's previous run."""
    renamed: list[RecordEntry]
    """Results of other commands, under names that this command uses, in the order in which to rename them."""
    unchanged: list[RecordEntry]


@dataclass(frozen=True)
class OutputDirectory:
    """The --out directory of one run of `command`, which reads `inputs` and may write files that match `patterns`."""

    path: Path
    command: str
    patterns: Collection[str]
    inputs: Collection[Path]

    @contextmanager
    def stage_files(self) -> Iterator[tuple[Path, ReplacementPlan]]:
        """Lock the directory, and yield a staging directory whose files are committed if the block succeeds."""
        with ExitStack() as cleanup:
            try:
                if not self.path.exists():
                    self.path.mkdir(parents=True, exist_ok=True)
                    cleanup.callback(_remove_if_empty, self.path)
                is_locked = cleanup.enter_context(lock_directory(self.path))
                plan = self._plan_replacement()
                if is_locked:  # Otherwise another staging directory may belong to a live run.
                    for abandoned_directory in self.path.glob(f"{_STAGING_PREFIX}*.????????"):
                        shutil.rmtree(abandoned_directory, ignore_errors=True)
                staging_directory = Path(mkdtemp(prefix=f"{_STAGING_PREFIX}{self.command}.", dir=self.path))
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
                raise InputError(f"{error.filename}: {error.strerror}. Choose another --out directory.") from None
            cleanup.callback(shutil.rmtree, staging_directory, ignore_errors=True)
            yield staging_directory, plan
            self._commit_files(staging_directory)

    def _plan_replacement(self, staged_names: Collection[str] = ()) -> ReplacementPlan:
        """Raise `InputError` if the run could replace an input, or a file that is unrecorded or modified."""
        record = read_record(self.path)
        claimed_names = _match_names(self.path, self.patterns) | self._filter_existing(staged_names)
        # A file in the position of a subdirectory, such as `pieces`, blocks the commit too.
        subdirectories = {str(parent) for name in (*self.patterns, *staged_names) for parent in Path(name).parents}
        claimed_names |= {name for name in self._filter_existing(subdirectories) if not (self.path / name).is_dir()}
        previous_names = self._filter_existing(entry.name for entry in record if entry.command == self.command)
        entries = self._verify_files(claimed_names | (previous_names - self._filter_inputs(previous_names)), record)
        renamed = [entry for entry in entries if entry.command != self.command and entry.name in claimed_names]
        deleted = [entry for entry in entries if entry.command == self.command]
        pending, overwritten = renamed, []
        while pending:  # A file of UNRECORDED_VERSION may hold edits, so one that has a backup's name is renamed too.
            blocking = self._verify_files(self._filter_existing(entry.to_backup().name for entry in pending), record)
            overwritten += blocking
            pending = [entry for entry in blocking if entry.command == UNRECORDED_VERSION]
            renamed = pending + renamed
        untouched_names = self._filter_existing(entry.name for entry in record)
        untouched_names -= {entry.name for entry in (*deleted, *renamed, *overwritten)}
        return ReplacementPlan(deleted, renamed, [entry for entry in record if entry.name in untouched_names])

    def _verify_files(self, names: Collection[str], record: list[RecordEntry]) -> list[RecordEntry]:
        """Return the record entry of each file in `names`; raise `InputError` unless all of them can be replaced."""
        if input_names := self._filter_inputs(names):
            raise InputError(
                f"{self.path / min(input_names)} is an input, and this run would replace it. "
                "Choose another --out directory."
            )
        recorded_names = {entry.name for entry in record}
        entry_by_content = {(entry.name, entry.sha256): entry for entry in record}
        unrecorded_run_time = find_unrecorded_run_time(self.path, has_record=bool(record))
        entries, conflicts = [], []
        for name in sorted(names):
            path = self.path / name
            is_regular_file = path.is_file() and not path.is_symlink()
            if is_regular_file and name in recorded_names:
                if entry := entry_by_content.get((name, compute_sha256(path))):
                    entries.append(entry)
                else:
                    conflicts.append(f"{path} (modified since domsieve wrote it)")
            elif is_regular_file and path.stat().st_mtime <= unrecorded_run_time:
                entries.append(RecordEntry.from_file(self.path, name, UNRECORDED_VERSION))
            else:
                conflicts.append(f"{path} (not recorded as a domsieve result)")
        if conflicts:
            raise InputError(
                f"`domsieve {self.command}` could replace {format_list(conflicts)}. "
                "Move or delete each such file, or choose another --out directory."
            )
        return entries

    def _filter_existing(self, names: Iterable[str]) -> set[str]:
        return {name for name in names if os.path.lexists(self.path / name)}

    def _filter_inputs(self, names: Collection[str]) -> set[str]:
        input_paths = {path.resolve() for path in self.inputs} if names else set()
        return {name for name in names if (self.path / name).resolve() in input_paths}

    def _commit_files(self, staging_directory: Path) -> None:
        names = [name for name in _match_names(staging_directory, ["**/*"]) if (staging_directory / name).is_file()]
        try:
            plan = self._plan_replacement(names)  # The directory may have changed during the run.
        except InputError as error:
            results_directory = staging_directory.with_name(staging_directory.name.removeprefix(_STAGING_PREFIX))
            staging_directory.rename(results_directory)
            raise InputError(f"{error} The results of this run are in {results_directory}.") from None
        added = [RecordEntry.from_file(staging_directory, name, self.command) for name in names]
        final_record = [*plan.unchanged, *(entry.to_backup() for entry in plan.renamed), *added]
        displaced = [*plan.renamed, *plan.deleted]
        # Record both states first, so that a rerun recognises every file if this process is killed in between.
        write_record([*displaced, *final_record], self.path, staging_directory)
        for entry in sorted(displaced, key=lambda entry: not entry.name.endswith(SUMMARY)):
            if entry.command == self.command:
                (self.path / entry.name).unlink()
            else:
                _move_file(self.path / entry.name, self.path / entry.to_backup().name)
        for subdirectory in {Path(entry.name).parent for entry in displaced} - {Path()}:
            _remove_if_empty(self.path / subdirectory)
        for name in sorted(names, key=lambda name: name == SUMMARY):
            _move_file(staging_directory / name, self.path / name)
        write_record(final_record, self.path, staging_directory)


def _match_names(directory: Path, patterns: Iterable[str]) -> set[str]:
    return {path.relative_to(directory).as_posix() for pattern in patterns for path in directory.glob(pattern)}


def _move_file(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.replace(destination)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
