"""HOMSTRAD's families, and their division by SCOP fold for cross-validation.

SCOP holds homstrad/ (pdb.tar.bz2, msa.tar.xz, masters.fa.gz, families.tsv, benchmark_sccs.tsv) and scop40/
(scop40.fa.gz, scop40_sccs.tsv). CACHE stores intermediate results; empty it after a change to the code.
"""

import tarfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

import domsieve
from domsieve.core.fold_library import FoldLibrary
from domsieve.core.residues import PredictedStates
from domsieve.folds.library import build_fold_library
from domsieve.formats.fold_library import read_fold_library, write_fold_library
from domsieve.formats.structures import read_structures
from domsieve.structures.prediction import load_default_networks, predict_structure

PART_COUNT = 5
_SAME_FOLD_EVALUE = 1e-3


def extract_archive(scop: Path, cache: Path, archive: str) -> list[Path]:
    """Extract pdb.tar.bz2 or msa.tar.xz into `cache` once, and list its files."""
    directory = cache / archive.partition(".")[0]
    if not directory.exists():
        with tarfile.open(scop / "homstrad" / archive) as packed:
            packed.extractall(cache, filter="data")
    return sorted(directory.iterdir())


def load_homstrad_library(scop: Path, cache: Path) -> FoldLibrary:
    """Load all families, with states predicted by the network that was trained without their fold."""
    path = cache / "out_of_fold.zip"
    if not path.exists():
        library, parts = _load_base_library(scop, cache), load_family_parts(scop, cache).part
        profiles = (library.profile[library.get_rows(template)] for template in range(len(library)))
        predicted = map(predict_structure, profiles, ([load_default_networks()[parts[name]]] for name in library.names))
        write_fold_library(replace(library, predicted=PredictedStates.concatenate(list(predicted))), path)
    return read_fold_library(path)


def read_family_alignments(scop: Path, cache: Path) -> domsieve.Alignments:
    return domsieve.read_alignments(extract_archive(scop, cache, "msa.tar.xz"), alphabet="protein")


def _load_base_library(scop: Path, cache: Path) -> FoldLibrary:
    path = cache / "library.zip"
    if not path.exists():
        structures = read_structures(extract_archive(scop, cache, "pdb.tar.bz2"))
        classes = {name: sccs for name, sccs in _read_classes(scop).items() if "," not in sccs}
        known = domsieve.Classification.from_classes(classes, "scop")
        write_fold_library(
            build_fold_library(structures, read_family_alignments(scop, cache), known, chains="join"), path
        )
    return read_fold_library(path)


def _read_classes(scop: Path) -> dict[str, str]:
    table = pd.read_csv(scop / "homstrad/families.tsv", sep="\t").sort_values("family")
    return dict(zip(table.family, table.sccs, strict=True))


def get_fold(sccs: str) -> str:
    return ".".join(sccs.split(".")[:2])


def load_family_parts(scop: Path, cache: Path) -> pd.DataFrame:
    """Return for each family its test `part`, and the set of `parts` whose training must exclude it.

    Each fold is in one part. A multi-domain master is excluded for each of its folds, including those found only by
    searching SCOP40.
    """
    path = cache / "parts.tsv"
    if not path.exists():
        _partition_families(scop).to_csv(path, sep="\t")
    table = pd.read_csv(path, sep="\t", index_col="family", dtype={"parts": str})
    return table.assign(parts=table.parts.map(lambda parts: set(map(int, parts.split(",")))))


def _partition_families(scop: Path) -> pd.DataFrame:
    folds = {family: [get_fold(sccs) for sccs in labels.split(",")] for family, labels in _read_classes(scop).items()}
    sizes, part_by_fold = [0] * PART_COUNT, {}
    for fold, size in Counter(labels[0] for labels in folds.values()).most_common():
        part_by_fold[fold] = sizes.index(min(sizes))
        sizes[part_by_fold[fold]] += size
    for family, fold in _find_unlisted_folds(scop):
        folds[family].append(fold)
    parts = [
        ",".join(sorted({str(part_by_fold[fold]) for fold in labels if fold in part_by_fold}))
        for labels in folds.values()
    ]
    return pd.DataFrame(
        {"part": [part_by_fold[labels[0]] for labels in folds.values()], "parts": parts},
        pd.Index(list(folds), name="family"),
    )


def _find_unlisted_folds(scop: Path) -> list[tuple[str, str]]:
    masters, domains = (
        domsieve.read_proteins(scop / name) for name in ("homstrad/masters.fa.gz", "scop40/scop40.fa.gz")
    )
    hits = domsieve.search_proteins(masters, domains, engine="diamond", max_evalue=_SAME_FOLD_EVALUE).to_arrow()
    known = domsieve.read_classification(scop / "scop40/scop40_sccs.tsv")
    classes = dict(zip(known.names, known.classes, strict=True))
    pairs = zip(hits["query"].to_pylist(), hits["target"].to_pylist(), strict=True)
    return [(family, get_fold(classes[domain])) for family, domain in pairs]
