"""The concatenated alignment of the single-copy core, and the species tree of the single-copy orthogroups."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from domsieve.core.alignment import GAP, Alignment
from domsieve.core.notes import Notes
from domsieve.core.tree import Tree
from domsieve.orthology.families import Family
from domsieve.orthology.orthogroups import Orthogroups
from domsieve.orthology.species_tree import Marker, estimate_species_tree

_MIN_MARKERS = 100  # a smaller core is supplemented with the single-copy orthogroups of most genomes
_MIN_MARKER_GENOMES = 3


class Partition(NamedTuple):
    """The columns of one orthogroup in the core alignment, 1-based and inclusive."""

    orthogroup: str
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class CoreAlignment:
    """The orthogroups with exactly one gene in every genome, aligned and concatenated."""

    alignment: Alignment | None
    """A row for each genome. None if there is no such orthogroup."""
    partitions: list[Partition]

    @property
    def width(self) -> int:
        return self.partitions[-1].end if self.partitions else 0


def concatenate_core(families: Sequence[Family], orthogroups: Orthogroups) -> CoreAlignment:
    """Concatenate the single-copy core's rows of the family alignments, without the columns that are all gaps."""
    blocks, partitions, width = [], [], 0
    for name, family, rows in _iter_aligned_groups(families, orthogroups, orthogroups.single_copy_core):
        assert family.codes is not None
        codes = family.codes[:, rows]
        blocks.append(codes[(codes != GAP).any(axis=1)])
        partitions.append(Partition(name, width + 1, width := width + len(blocks[-1])))
    if not blocks:
        return CoreAlignment(None, [])
    return CoreAlignment(
        Alignment("core", orthogroups.genomes["genome"].tolist(), np.concatenate(blocks), "protein"), partitions
    )


def estimate_core_tree(
    families: Sequence[Family], orthogroups: Orthogroups, replicates: int, seed: int
) -> tuple[Tree | None, Notes]:
    """Estimate the species tree from the single-copy core, with each orthogroup weighted by its length."""
    groups = orthogroups.groups
    candidates = groups[groups["single_copy"] & (groups["genomes"] >= _MIN_MARKER_GENOMES)]
    names = candidates.sort_values("genomes", ascending=False, kind="stable")["orthogroup"].tolist()
    markers = []
    for _, family, rows in _iter_aligned_groups(families, orthogroups, names):
        assert family.distances is not None
        species = list(family.species.values())
        length = float(np.median(family.distances.residues[rows]))
        markers.append(Marker([species[row] for row in rows], family.distances.matrix[np.ix_(rows, rows)], length))
    markers = markers[: max(len(orthogroups.single_copy_core), _MIN_MARKERS)]
    tree = estimate_species_tree(markers, orthogroups.genomes["genome"].tolist(), replicates, seed)
    if tree is None:
        return None, {"species tree": "none: an estimate needs a single-copy orthogroup of three genomes"}
    return tree, {
        "species tree": f"neighbour joining of {len(markers):,} single-copy orthogroups, rooted at its midpoint"
    }


def _iter_aligned_groups(
    families: Sequence[Family], orthogroups: Orthogroups, names: Collection[str]
) -> Iterator[tuple[str, Family, list[int]]]:
    """Yield each of `names` whose family is aligned, with that family and its alignment rows in genome order."""
    table = orthogroups.proteins[orthogroups.proteins["orthogroup"].isin(names)]
    columns = (table[name].tolist() for name in ("genome", "protein", "orthogroup"))
    group_by_protein = {(genome, protein): group for genome, protein, group in zip(*columns, strict=True)}
    family_by_group, rows_by_group = {}, defaultdict(list)
    for family in families:
        if family.codes is None:
            continue
        for row, protein in enumerate(family.leaves.values()):
            if group := group_by_protein.get((protein.species, protein.name)):
                family_by_group[group] = family
                rows_by_group[group].append((protein.species, row))
    for name in names:
        if name in family_by_group:
            yield name, family_by_group[name], [row for _, row in sorted(rows_by_group[name])]
