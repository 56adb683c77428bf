"""The record of which command wrote each file of an output directory, with its checksum."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from domsieve.errors import InputError

RECORD = ".domsieve-outputs.json"
SUMMARY = "summary.tsv"
"""Removed first and moved in last, so a directory that has one is complete."""
UNRECORDED_VERSION = "0.3.0"
"""This release wrote no record. Its files take the version in place of a command, so no rerun deletes them."""


class RecordEntry(NamedTuple):
    name: str
    """The path relative to the output directory."""
    command: str
    sha256: str

    @classmethod
    def from_file(cls, directory: Path, name: str, command: str) -> "RecordEntry":
        return cls(name, command, compute_sha256(directory / name))

    def to_backup(self) -> "RecordEntry":
        """Return the entry under the name that the file takes when another command needs its current one."""
        return self._replace(name=get_backup_name(self.name, self.command))


def get_backup_name(name: str, command: str) -> str:
    return f"replaced_after_{command}.{name}"


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_record(directory: Path) -> list[RecordEntry]:
    """After an interrupted commit, a name can have two entries; the checksum tells which one applies."""
    try:
        return [RecordEntry(**fields) for fields in json.loads((directory / RECORD).read_bytes())]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError):
        raise InputError(f"{directory / RECORD} is corrupt. Delete it, or choose another --out directory.") from None


def write_record(entries: Iterable[RecordEntry], directory: Path, staging_directory: Path) -> None:
    """Replace the record atomically, through a temporary file in `staging_directory`."""
    temporary_path = staging_directory / RECORD
    temporary_path.write_text(json.dumps([entry._asdict() for entry in sorted(set(entries))], indent=1))
    temporary_path.replace(directory / RECORD)


def find_unrecorded_run_time(directory: Path, has_record: bool) -> float:
    """Return when `UNRECORDED_VERSION` wrote its last summary into `directory`, or -inf if it never did."""
    path = directory / (get_backup_name(SUMMARY, UNRECORDED_VERSION) if has_record else SUMMARY)
    version_line = rf"(?m)^domsieve version\t{re.escape(UNRECORDED_VERSION)}$".encode()
    return path.stat().st_mtime if path.is_file() and re.search(version_line, path.read_bytes()) else float("-inf")
