"""A library of HMMER3 profiles."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self

from domsieve.errors import InputError
from domsieve.formats.assignments.identifiers import normalise_family
from domsieve.formats.inputs import expand_directories
from domsieve.formats.text import CHUNK_BYTES, PathLike, open_decompressed

if TYPE_CHECKING:
    from pyhmmer.plan7 import HMM

_REMEDY = "Provide profiles from hmmbuild, such as Pfam-A.hmm"
_TAGS = re.compile(rb"\n(HMMER3/\w|NAME|ACC|DESC|LENG|ALPH|HMM|//)(?!\S)[ \t]*(\S*)([^\r\n]*)")
_PROFILE_FILE_NAME = re.compile(r"(?i).*\.hmm(\.(gz|bz2|xz|zst))?")
_STANDARD_TAGS = re.compile(rb"NAME (ACC )?(DESC )?LENG ALPH HMM //")

type _Label = tuple[str, str, int, str]
"""A profile's family, name, length and description."""


class _ProfileFile(NamedTuple):
    path: Path
    has_mixed_versions: bool


@dataclass(frozen=True, eq=False)
class ProfileLibrary:
    """Profiles that stay on disk and are read anew for each search, because all of Pfam takes most of a gigabyte."""

    files: tuple[_ProfileFile, ...]
    families: tuple[str, ...]
    """For each profile, its accession, or its name if it has none."""
    names: tuple[str, ...]
    lengths: tuple[int, ...]
    descriptions: tuple[str, ...]
    """Empty for a profile without a DESC line."""

    @classmethod
    def read(cls, path: PathLike | Iterable[PathLike]) -> Self:
        """Index profiles in HMMER3's text or binary format. Only the headers of a text are parsed until the search.

        Args:
            path: A file, which may be compressed, a directory of such files, or several of either.

        Returns:
            The profiles of all files, in order.

        Raises:
            InputError: A file is corrupt or has no protein profiles.
        """
        sources = [path] if isinstance(path, str | os.PathLike) else path
        paths = {file.resolve(): file for source in sources for file in _list_profile_files(Path(source))}
        if not paths:
            raise InputError(f"There is no library. {_REMEDY}.")
        files, labels = zip(*map(_index_file, paths.values()), strict=True)
        return cls(files, *zip(*chain.from_iterable(labels), strict=True))

    def __len__(self) -> int:
        return len(self.families)

    def __iter__(self) -> Iterator["HMM[Any]"]:
        return chain.from_iterable(map(_iter_profiles, self.files))


def _list_profile_files(path: Path) -> list[Path]:
    """Return `path`, or the profiles in a directory. Its other files are lists, metadata and hmmpress's copies."""
    if not path.is_dir():
        return [path]
    if not (paths := list(filter(_is_profile_file, expand_directories([path])))):
        raise InputError(f"{path}: the directory contains no profiles. {_REMEDY}.")
    return paths


def _is_profile_file(path: Path) -> bool:
    if _PROFILE_FILE_NAME.fullmatch(path.name):
        return True
    with open_decompressed(path, str(path)) as content:
        return content.peek().startswith(b"HMMER")


def _index_file(path: Path) -> tuple[_ProfileFile, list[_Label]]:
    if path.is_fifo():
        raise InputError(f"{path}: profiles are read twice, and a pipe cannot be. Provide a file, compressed or not.")
    tags = _scan_tags(path)
    tag_counts = Counter(tag for tag, _ in tags)
    if tag_counts[b"HMM"] > tag_counts[b"ALPH"]:  # HMMER's parser would crash the process
        raise InputError(f"{path}: a profile is damaged: it has no ALPH line. {_REMEDY}.")
    versions = {tag for tag in tag_counts if tag.startswith(b"HMMER")}
    file = _ProfileFile(path, len(versions) > 1)
    labels = _extract_labels([entry for entry in tags if entry[0] not in versions]) or list(_iter_parsed_labels(file))
    if not labels:
        raise InputError(f"{path}: there are no profiles in it. {_REMEDY}.")
    return file, labels


def _scan_tags(path: PathLike) -> list[tuple[bytes, bytes]]:
    """Return the tag and value of each header and terminator line of a text library."""
    tags = []
    with open_decompressed(path, str(path)) as content:
        while chunk := content.read(CHUNK_BYTES) + content.readline():
            lines = _TAGS.findall(b"\n" + chunk)
            tags += [(tag, word + rest.rstrip() if tag == b"DESC" else word) for tag, word, rest in lines]
    return tags


def _extract_labels(tags: list[tuple[bytes, bytes]]) -> list[_Label] | None:
    """Extract the labels from `tags`. Return None if any profile needs the full parser."""
    starts = [index for index, (tag, _) in enumerate(tags) if tag == b"NAME"]
    labels = []
    for start, end in pairwise([0, *starts[1:], len(tags)]):
        fields = dict(tags[start:end])
        description = fields.pop(b"DESC", b"").decode(errors="replace")
        layout = b" ".join(tag for tag, _ in tags[start:end])
        is_standard = _STANDARD_TAGS.fullmatch(layout) and b"".join(fields.values()).isascii()
        if not (is_standard and fields[b"ALPH"] == b"amino" and re.fullmatch(rb"[1-9]\d{0,5}", fields[b"LENG"])):
            return None
        name = fields[b"NAME"].decode()
        family = normalise_family(fields.get(b"ACC", b"").decode() or name)
        labels.append((family, name, int(fields[b"LENG"]), description))
    return labels


def _iter_parsed_labels(file: _ProfileFile) -> Iterator[_Label]:
    for number, profile in enumerate(_iter_profiles(file), start=1):
        try:
            yield (
                normalise_family(profile.accession or profile.name),
                profile.name,
                profile.M,
                _get_description(profile),
            )
        except UnicodeDecodeError:
            raise InputError(f"{file.path}: the name of profile {number:,} is not UTF-8 text. Rename it.") from None


def _get_description(profile: "HMM[Any]") -> str:
    try:
        return profile.description or ""
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


def _iter_profiles(file: _ProfileFile) -> Iterator["HMM[Any]"]:
    from pyhmmer.plan7 import HMMFile

    path, count = file.path, 0
    with open_decompressed(path, str(path)) as content:
        if not content.peek(1):
            return
        try:
            # HMMER's parser expects the first profile's format version throughout a stream.
            for stream in _split_profiles(content) if file.has_mixed_versions else [content]:
                with HMMFile(stream) as profiles:
                    for profile in profiles:
                        count += 1
                        if not profile.alphabet.is_amino():
                            problem = f"profile {count:,}, {profile.name}, is not of proteins"
                            raise InputError(f"{path}: {problem}. {_REMEDY}.")
                        yield profile
        except InputError:
            raise
        except ValueError:
            problem = f"profile {count + 1:,} is corrupt or truncated" if count else "no HMMER3 profile begins it"
            raise InputError(f"{path}: {problem}. {_REMEDY}.") from None


def _split_profiles(content: BinaryIO) -> Iterator[BinaryIO]:
    lines: list[bytes] = []
    for line in content:
        if line.startswith(b"HMMER3/") and lines:
            yield io.BytesIO(b"".join(lines))
            lines = []
        lines.append(line)
    yield io.BytesIO(b"".join(lines))
