"""Building HH-suite profiles and databases from HOMSTRAD's alignments."""

import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path


def build_profile(cache: Path, family: str) -> Path:
    """Run hhmake once for a family, with the master's residues as match columns."""
    path = cache / "hhm" / f"{family}.hhm"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        alignment = cache / "msa" / f"{family}.afa"
        subprocess.run(["hhmake", "-i", alignment, "-o", path, "-M", "first", "-name", family, "-v", "0"], check=True)
    return path


def build_database(cache: Path, sequences: Mapping[str, str], prefix: Path) -> Path:
    """Write an hhsearch database. Sequences replace the cs219 part, of which only names and lengths are read."""
    names = sorted(sequences)
    _write_index(f"{prefix}_hhm", ((name, build_profile(cache, name).read_text()) for name in names))
    _write_index(f"{prefix}_a3m", ((name, f">{name}\n{sequences[name]}\n") for name in names))
    _write_index(f"{prefix}_cs219", ((name, sequences[name]) for name in names))
    return prefix


def _write_index(stem: str, entries: Iterable[tuple[str, str]]) -> None:
    with Path(f"{stem}.ffdata").open("wb") as data, Path(f"{stem}.ffindex").open("w") as index:
        for name, text in entries:
            index.write(f"{name}\t{data.tell()}\t{data.write(text.encode() + bytes(1))}\n")
