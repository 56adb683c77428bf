"""HOMSTRAD's chains with their domain boundaries according to SCOP and to CATH.

SCOP and CACHE are as in scripts/training/homstrad.py. CATH is a directory with CATH-17287.csv and CATH-663.csv, which
list CATH's multidomain chains (datasets/merizo_domains/ of github.com/psipred/Merizo).
"""

import csv
import gzip
import re
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import domsieve
from domsieve.linkers.structural import MIN_DOMAIN_LENGTH
from domsieve.util.typing import IndexArray
from scripts.training.homstrad import extract_archive, get_fold

REFERENCES = ("SCOP", "CATH")

_MIN_IDENTITY = 40
_MAX_UNALIGNED_RESIDUES = 10
_MIN_LABELLED_FRACTION = 0.9


class Chain(NamedTuple):
    structure: domsieve.Structure
    labels: dict[str, IndexArray]
    """Each residue's domain, or -1, for each of `REFERENCES` that covers this chain."""


def load_chains(scop: Path, cath: Path, cache: Path, *, is_test: bool) -> list[Chain]:
    """Load the training or the test half, which are separated by the fold of each family's first SCOP class.

    The controls are the single-domain masters of benchmark_sccs.tsv. For CATH, a family is no control if any of its
    structures is in a PDB entry with a multidomain chain.
    """
    families = pd.read_csv(scop / "homstrad/families.tsv", sep="\t", index_col="family").query("chains == 1")
    families = families[[zlib.crc32(get_fold(sccs).encode()) % 2 == is_test for sccs in families["sccs"]]]
    controls = set(pd.read_csv(scop / "homstrad/benchmark_sccs.tsv", sep="\t", header=None)[0])
    choppings = {
        row[1].lower(): row[6] for path in cath.glob("CATH-*.csv") for row in csv.reader(path.read_text().splitlines())
    }
    entries = {chain[:4] for chain in choppings}
    alignments = gzip.decompress((scop / "homstrad/structural_alignments.pir.gz").read_bytes()).decode()
    multidomain = {family for family, entry in re.findall(r">P1;(.+)/(\w{4})", alignments) if entry in entries}
    scop_labels = _transfer_scop_domains(scop)

    chains = []
    paths = [path for path in extract_archive(scop, cache, "pdb.tar.bz2") if path.stem in families.index]
    for structure in domsieve.read_structures({path.stem: path for path in paths}):
        name, master, labels = structure.name, families["master"].loc[structure.name].lower(), {}
        if name in scop_labels or name in controls:
            labels["SCOP"] = scop_labels.get(name, np.zeros(len(structure), np.intp))
        if chopping := choppings.get(master) or choppings.get(master + "a"):
            labels["CATH"] = _parse_chopping(chopping, structure)
        elif name in controls and name not in multidomain:
            labels["CATH"] = np.zeros(len(structure), np.intp)
        if labels:
            chains.append(Chain(structure, labels))
    return chains


def _parse_chopping(chopping: str, structure: domsieve.Structure) -> IndexArray:
    """Label the residues, except those of domains that the master, often an excerpt, has only a fragment of."""
    numbers = np.array([int(re.sub("[A-Z]$", "", residue_id)) for residue_id in structure.residue_ids])
    labels = np.full(len(structure), -1)
    for label, domain in enumerate(chopping.split("|")):
        for first, last in re.findall(r"(-?\d+)[A-Z]?-(-?\d+)", domain.partition(":")[0]):
            labels[(numbers >= int(first)) & (numbers <= int(last))] = label
        if np.count_nonzero(labels == label) < MIN_DOMAIN_LENGTH:
            labels[labels == label] = -1
    return labels


def _transfer_scop_domains(scop: Path) -> dict[str, IndexArray]:
    """Label the masters that full-length alignments of two or more SCOP40 domains cover."""
    masters, domains = (
        domsieve.read_proteins(scop / name) for name in ("homstrad/masters.fa.gz", "scop40/scop40.fa.gz")
    )
    hits = domsieve.search_proteins(masters, domains, engine="diamond", sensitivity="fast").to_frame()
    is_full_length = hits["tlen"] - (hits["tend"] - hits["tstart"] + 1) <= _MAX_UNALIGNED_RESIDUES
    hits = hits[is_full_length & (hits["identity"] >= _MIN_IDENTITY)].sort_values(["identity", "target"])[::-1]
    labels_by_family = {}
    for family, rows in hits.groupby("query"):
        labels = np.full(rows["qlen"].iloc[0], -1)
        for label, (start, end) in enumerate(zip(rows["qstart"], rows["qend"], strict=True)):
            region = labels[start - 1 : end]
            if np.count_nonzero(region >= 0) <= _MAX_UNALIGNED_RESIDUES:
                region[region < 0] = label
        if labels.max() > 0 and np.mean(labels >= 0) > _MIN_LABELLED_FRACTION:
            labels_by_family[str(family)] = labels
    return labels_by_family
