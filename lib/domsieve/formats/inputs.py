"""Named input files, from paths, directories and manifests, and their chunked reading."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from domsieve.errors import InputError
from domsieve.formats.text import PathLike, Text, iter_line_chunks, translate_read_errors
from domsieve.matching.names import is_assembly_accession, strip_extensions, strip_unique_extensions

_PATH_HEADINGS = ("path", "file", "filename")
_NAME_HEADINGS = ("name", "genome", "species", "sample")
_NCBI_STEMS = ("protein", "genomic", "translated_cds")
_RUN_DIRECTORY = re.compile(r"(?i)(run|batch|rep|replicate|job|version|results?|out|output|old|new)[_ .-]?\d*")
_GENERIC_STEM = re.compile(r"(?i)proteins?|proteome|genomic|translated_cds|hits|assignments|results?|out|output")
_MAX_LINE_LENGTH = 10_000


@dataclass(frozen=True)
class Input:
    name: str
    path: Path
    label: str
    """Its name in messages."""

    def read(self) -> Text:
        return Text.read(self.path, self.label)


type Inputs = PathLike | Iterable[PathLike | Input] | Mapping[str, PathLike]


def name_inputs(inputs: Inputs) -> list[Input]:
    """Name one path, several paths or a mapping of names to paths. Equal file names give way to directory names."""
    if isinstance(inputs, Mapping):
        return [Input(name, Path(path), f"{name} ({path})") for name, path in inputs.items()]
    sources = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    name_counts = Counter(Path(source).name for source in sources if not isinstance(source, Input))

    def make_input(path: Path, label: str) -> Input:
        # As with NCBI's ACCESSION/protein.faa, or the hits.tsv of several searches.
        stem, directory = strip_extensions(path.name), path.absolute().parent.name
        is_generic = name_counts[path.name] > 1 or (stem in _NCBI_STEMS and is_assembly_accession(directory))
        if is_generic and _RUN_DIRECTORY.fullmatch(directory) and not _GENERIC_STEM.fullmatch(stem):
            return Input(f"{directory}_{stem}", path, label)
        return Input(directory if is_generic else stem, path, label)

    return [source if isinstance(source, Input) else make_input(Path(source), str(source)) for source in sources]


def name_genomes(inputs: Inputs) -> list[Input]:
    """Name inputs that are genomes. A manifest's names lose their extensions, which Galaxy's datasets have."""
    files = name_inputs(inputs)
    if not isinstance(inputs, Mapping):
        stems = strip_unique_extensions([file.name for file in files])
        files = [replace(file, name=stem) for file, stem in zip(files, stems, strict=True)]
    return files


def collect_inputs(paths: Iterable[PathLike], manifest: PathLike | None) -> list[Input]:
    """Return a command's input files: its arguments, then the entries of its manifest."""
    return [*name_inputs(paths), *(_read_manifest(manifest) if manifest else ())]


def expand_directories(paths: Iterable[Path]) -> list[Path]:
    """Replace each directory by the non-hidden files in it, recursively."""
    files = []
    for path in paths:
        visible = (
            entry for entry in path.rglob("*") if not any(part[0] == "." for part in entry.relative_to(path).parts)
        )
        if not (entries := sorted(filter(Path.is_file, visible)) if path.is_dir() else [path]):
            raise InputError(f"{path}: the directory contains no files. Check its name.")
        files += entries
    return files


def iter_text_chunks(file: Input) -> Iterator[Text]:
    """Yield chunks of whole lines. Each carries its line offset for error messages."""
    import numpy as np

    line_count = 0
    for text in iter_line_chunks(file.path, file.label):
        yield replace(text, lines_before=line_count)
        line_count += int(np.count_nonzero(np.frombuffer(text.data, np.uint8) == ord("\n")))  # bytes.count is slower


def _read_manifest(path: PathLike) -> list[Input]:
    """Read lines of name and path. Resolve relative paths from the manifest's directory, then the current one."""
    text = Text.read(path)
    inputs: list[Input] = []
    names, paths = slice(-1), -1  # a name may hold tabs
    for number, line in enumerate(text.decode().split("\n"), start=1):
        line = line.strip()
        if not line.strip(',;"\t') or (line.startswith("#") and "\t" not in line):
            continue
        cells = _split_manifest_line(line) if len(line) <= _MAX_LINE_LENGTH else []
        if not inputs and (columns := _find_manifest_columns(cells)):
            names, paths = slice(columns[0], columns[0] + 1), columns[1]
            continue
        if not (name := "\t".join(cells[names]).strip()) or len(cells) <= paths or not (location := cells[paths]):
            raise text.make_error("a manifest's line needs a name, a tab and a path.", number)
        sibling_path = Path(path).parent / location
        with translate_read_errors(f"{text.label}, line {number}"):
            resolved_path = sibling_path if _path_exists(sibling_path) else Path(location)
            # Galaxy's paths mean nothing to its users, so a message has one only if that is the problem.
            inputs.append(Input(name, resolved_path, name if _path_exists(resolved_path) else f"{name} ({location})"))
    return inputs


def _path_exists(path: Path) -> bool:
    """Unlike `Path.exists` since Python 3.14, raise OSError if `path` is invalid or inaccessible."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return False
    return True


def _split_manifest_line(line: str) -> list[str]:
    """Split a line. Unlike in tables, quotes, hashes and commas in Galaxy's dataset names are literal text."""
    delimiter = next((candidate for candidate in "\t;," if candidate in line), "\t")
    is_plain = delimiter == "\t" and not line.endswith('"')
    return [cell.strip() for cell in (line.split("\t") if is_plain else next(csv.reader([line], delimiter=delimiter)))]


def _find_manifest_columns(cells: list[str]) -> tuple[int, int] | None:
    """Return the column indices of names and paths if `cells` is a header. A dataset may also be named `file`."""
    headings = [cell.lower() for cell in cells]
    paths = [index for index, heading in enumerate(headings) if heading in _PATH_HEADINGS]
    if not paths or any("/" in cell or "." in cell for cell in cells):
        return None
    names = (index for index, heading in enumerate(headings) if heading in _NAME_HEADINGS)
    return next(names, int(paths[-1] == 0)), paths[-1]
