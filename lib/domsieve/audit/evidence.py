"""Independent evidence on each occurrence: overlaps, other searches, base patterns, sources and classes.

Functions with a `notes` parameter add their summary items to it.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from domsieve.core.assignments import Assignments, Occurrences
from domsieve.core.families import SCOP, FamilyClasses, parse_scop_class
from domsieve.core.notes import Notes
from domsieve.core.overlaps import is_overlapped_sorted
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.flagging.consensus import Consensus, find_consensus
from domsieve.flagging.parsimony import FamilyBatch, LeafFamilyMatrix, ParsimonyCosts, reconstruct_states
from domsieve.matching.names import format_near_matches, match_names
from domsieve.phylogeny.clades import compute_normalised_heights
from domsieve.util.typing import BoolArray, Float64Array

_MIN_RETAINED_FRACTION = 0.9  # of the families with strong hits; a release retires a few percent


def is_isolated_against_base(matrix: LeafFamilyMatrix, is_in_base: BoolArray, costs: ParsimonyCosts) -> BoolArray:
    """Test isolation when only the base pattern supports relatives. False for genomes missing from the tree."""
    is_isolated = np.zeros(len(is_in_base), bool)

    def fill_batch(batch: FamilyBatch) -> None:
        is_isolated[batch.entries] = (
            reconstruct_states(matrix.tree, batch.mark_cells(is_in_base), costs).margins.take(batch.cells) > 0
        )

    patterns, _ = matrix.merge_equal_families(is_in_base)
    patterns.map_batches(fill_batch, "Testing isolation against a base pattern")
    return is_isolated


def mark_overlapped(occurrences: Occurrences, notes: Notes) -> pd.arrays.BooleanArray | None:
    """Mark occurrences whose every hit is overlapped by a stronger family. Return None if no hit is."""
    is_overlapped = is_overlapped_sorted(occurrences.assignments.rows)
    has_no_position = np.isnan(occurrences.assignments.get_column("start"))
    if not is_overlapped.any():
        notes["overlap test not run"] = (
            "the hits have no positions"
            if has_no_position.all()
            else "no hit lies under a stronger hit of another family; the search may have removed those"
        )
        return None
    notes["hits under a stronger hit of another family"] = f"{is_overlapped.sum():,} of {len(is_overlapped):,}"
    has_free_hit, is_unknown = np.zeros((2, len(occurrences)), bool)
    has_free_hit[occurrences.occurrence_index[~is_overlapped]] = True
    is_unknown[occurrences.occurrence_index[has_no_position]] = True
    return pd.arrays.BooleanArray(~has_free_hit, is_unknown)


def mark_unconfirmed(occurrences: Occurrences, second: Assignments, notes: Notes) -> pd.arrays.BooleanArray:
    """Mark occurrences that `second` lacks; NA for a genome or family in which it has no hit."""
    return _mark_unshared(find_consensus(occurrences, second), notes)


def mark_removed(
    occurrences: Occurrences, later: Assignments, weak_evalue: float, notes: Notes
) -> pd.arrays.BooleanArray:
    """Mark occurrences that a later release lacks.

    A family that also lost its strong hits was renamed or retired, and is NA. A family with only weak hits may
    lose them all, unless so many families are absent that only part of the library can have been searched.
    """
    consensus = find_consensus(occurrences, later, "later release")
    has_genome = np.bincount(occurrences.genome, consensus.is_covered) > 0
    has_family = np.bincount(occurrences.family, consensus.is_covered) > 0
    had_strong = (
        np.bincount(occurrences.family, ~(occurrences.evalue > weak_evalue) & has_genome[occurrences.genome]) > 0
    )
    if has_family[had_strong].sum() >= _MIN_RETAINED_FRACTION * had_strong.sum():
        has_family |= ~had_strong
    return _mark_unshared(
        replace(consensus, is_covered=has_genome[occurrences.genome] & has_family[occurrences.family]), notes
    )


def compute_source_distances(
    occurrences: Occurrences, matrix: LeafFamilyMatrix, sources: pd.DataFrame, notes: Notes
) -> Float64Array:
    """Return each occurrence's distance to `sources`, a table of `family` (identifier or name) and `genome`."""
    hits, leaves = occurrences.assignments, matrix.tree.leaf_names
    genomes, families = sources["genome"].astype("str"), sources["family"].astype("str")
    leaf_by_genome = match_names(genomes, leaves)
    identifier_by_name = {name: family for family, name in hits.family_names.items()} | {
        family: family for family in hits.families
    }
    leaf = pd.Index(leaves).get_indexer(pd.Index(genomes.map(leaf_by_genome.get)))
    family = pd.Index(hits.families).get_indexer(pd.Index(families.map(identifier_by_name.get)))
    unmatched_genomes = set(genomes) - leaf_by_genome.keys()
    if not (is_usable := (leaf >= 0) & (family >= 0)).any():
        raise InputError(
            f"No source has both a family of the input and a genome of the tree. The sources have the families "
            f"{format_list(families.unique(), 3)} and the genomes {format_near_matches(set(genomes), leaves, 3)}; "
            f"the input has {hits.families[0]} and {leaves[0]}. Provide a table of family and genome with those names."
        )
    notes["families with a source"] = f"{len(np.unique(family[is_usable])):,} of {len(hits.families):,}"
    unmatched = {"genomes not in the tree": unmatched_genomes, "families not in the input": set(families[family < 0])}
    notes |= {
        f"sources left out: {cause}": format_counted_list(sorted(names)) for cause, names in unmatched.items() if names
    }
    return _compute_nearest_source_heights(
        LeafFamilyMatrix(matrix.tree, leaf[is_usable], family[is_usable], len(hits.families)), matrix
    )


def get_family_classes(hits: Assignments, classes: FamilyClasses | None, notes: Notes) -> dict[str, list[str | None]]:
    """Return, per scheme, the class of each family. SCOP codes such as a.126.1 need no `classes`."""
    labels = {SCOP: [parse_scop_class(family) for family in hits.families]}
    if classes:
        provided = classes.look_up(hits.families, hits.family_names)
        if not any(map(any, provided.values())):
            listed = next(iter(classes.schemes.values()))
            raise InputError(
                f"{classes.label}: none of the input's families has a class here. The input has "
                f"{format_list(hits.families, 3)}; this has {format_list(listed, 3)}. Use the same identifiers in both."
            )
        labels = provided
    labels = {scheme: class_names for scheme, class_names in labels.items() if any(class_names)}
    for scheme, class_names in labels.items():
        if unclassified := [family for family, label in zip(hits.families, class_names, strict=True) if not label]:
            notes[f"families left out of the rates by {scheme}: they have none"] = format_counted_list(unclassified, 5)
    return labels


def _compute_nearest_source_heights(sources: LeafFamilyMatrix, matrix: LeafFamilyMatrix) -> Float64Array:
    """Return, per occurrence, the normalised height of its nearest ancestor with a source; NaN if none."""
    tree, heights = matrix.tree, compute_normalised_heights(matrix.tree)
    distances = np.full(len(matrix.leaf), np.nan)

    def fill_batch(batch: FamilyBatch) -> None:
        has_source = np.zeros((len(tree), batch.shape[1]), bool)
        has_source[tree.leaves] = sources.get_batch(batch.first_family).mark_cells()
        nearest = np.where(tree.compute_subtree_sums(has_source), heights[:, None], np.nan)
        for nodes, parents, _ in tree.branch_batches:
            nearest[nodes] = np.fmin(nearest[nodes], nearest[parents])
        distances[batch.entries] = nearest[tree.leaves].take(batch.cells)

    matrix.map_batches(fill_batch, "Measuring distances to sources")
    return distances


def _mark_unshared(consensus: Consensus, notes: Notes) -> pd.arrays.BooleanArray:
    notes |= consensus.notes
    return pd.arrays.BooleanArray(~consensus.is_shared, ~consensus.is_covered)
