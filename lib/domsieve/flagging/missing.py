"""Likely false negatives: families that a genome lacks although all its closest relatives have them."""

import numpy as np
import pandas as pd

from domsieve.core.assignments import Assignments, make_categorical
from domsieve.core.tree import Tree
from domsieve.flagging.parsimony import FamilyBatch, LeafFamilyMatrix
from domsieve.util.typing import BoolArray, Float64Array, IndexArray

_MIN_RELATIVE_COUNT = 2  # with one, a gain there explains as much as a loss here


def find_likely_missed(
    hits: Assignments,
    matrix: LeafFamilyMatrix,
    is_strong: BoolArray,
    genome_cluster: IndexArray,
    completeness: Float64Array,
) -> pd.DataFrame:
    """List the families that have no hit in a genome, but a strong, non-overlapped hit in each of its relatives.

    The relatives are the other genomes of the smallest clade that contains two other clusters. `is_strong` has an
    element per occurrence, and `genome_cluster` and `completeness` per genome.
    """
    tree = matrix.tree
    leaf_genomes = pd.Index(hits.genomes).get_indexer(pd.Index(tree.leaf_names))
    clade = _find_neighbourhoods(tree, genome_cluster[leaf_genomes])
    relative_counts = np.where(clade < 0, -1, tree.leaf_counts[clade] - 1)
    # Skip the families with too few strong occurrences to be missed, which are most of a pangenome.
    strong_counts = np.bincount(matrix.family[is_strong], minlength=matrix.family_count)
    families = np.flatnonzero(strong_counts >= min(_MIN_RELATIVE_COUNT, int(strong_counts.max())))
    columns = pd.Index(families).get_indexer(pd.Index(matrix.family))
    candidates = LeafFamilyMatrix(tree, np.where(columns < 0, -1, matrix.leaf), columns, len(families))

    def find_in_batch(batch: FamilyBatch) -> IndexArray:
        """Return the rows leaf, family, and number of genomes with that family."""
        carrier_counts = tree.count_marked_leaves(batch.mark_cells(is_strong))
        is_missed = (carrier_counts[clade] == relative_counts[:, None]) & ~batch.mark_cells()
        leaf, column = np.unravel_index(np.flatnonzero(is_missed), batch.shape)
        return np.array([leaf, families[batch.first_family + column], carrier_counts[0, column]])

    leaf, family, carrier_counts = np.hstack(candidates.map_batches(find_in_batch, "Finding missed families"))
    genome = leaf_genomes[leaf]
    table = pd.DataFrame(
        {
            "genome": make_categorical(genome, hits.genomes),
            "family": make_categorical(family, hits.families),
            "relatives": relative_counts[leaf],
            "genomes": carrier_counts,
            "completeness": completeness[genome],
            "name": pd.array([hits.family_names.get(name) for name in hits.families], "str").take(family),
        }
    )
    return table.sort_values(["genome", "family"], ignore_index=True)


def _find_neighbourhoods(tree: Tree, genome_cluster: IndexArray) -> IndexArray:
    """Return, per leaf, the root of the clade that contains its relatives; -1 if the tree has too few clusters."""
    # A cluster is counted at its first member, which is exact if the cluster is monophyletic.
    is_first = ~pd.Index(genome_cluster).duplicated()
    clade = np.where(tree.count_marked_leaves(is_first) > _MIN_RELATIVE_COUNT, np.arange(len(tree)), -1)
    for node, parent in tree.branches:
        if clade[node] < 0:
            clade[node] = clade[parent]
    return clade[tree.leaves]
