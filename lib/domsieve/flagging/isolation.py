"""The flagging rule of Abeln et al. (2007): weak, single-copy occurrences that are isolated on the genome tree."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from domsieve.core.assignments import Assignments, Occurrences, make_categorical
from domsieve.core.notes import Notes
from domsieve.core.tree import Tree
from domsieve.errors import validate_minimum, warn
from domsieve.flagging.consensus import find_consensus
from domsieve.flagging.parsimony import FamilyBatch, LeafFamilyMatrix, ParsimonyCosts, reconstruct_states
from domsieve.genome_tree.building import GenomeTree
from domsieve.phylogeny.clades import compute_normalised_heights
from domsieve.util.typing import BoolArray, Float64Array

_MIN_WEAK_FRACTION = 0.02  # of the occurrences; an unfiltered search yields several times more
DECIMALS = 6
_REASON = "weak, isolated"


@dataclass(frozen=True)
class FlaggingParameters:
    """The settings of the flagging rule."""

    weak_evalue: float
    max_copies: int
    base_evalue: float | None
    costs: ParsimonyCosts

    @classmethod
    def from_options(
        cls,
        hits: Assignments,
        weak_evalue: float | None,
        max_copies: int,
        base_evalue: float | None,
        gain_cost: float,
        loss_cost: float,
    ) -> Self:
        """Validate the options. `weak_evalue` defaults to the value for the source of `hits`."""
        weak_evalue = hits.weak_evalue if weak_evalue is None else weak_evalue
        validate_minimum("weak_evalue", weak_evalue, 0)
        validate_minimum("base_evalue", base_evalue or 0, 0)
        validate_minimum("max_copies", max_copies, 1)
        return cls(weak_evalue, max_copies, base_evalue, ParsimonyCosts.from_floats(gain_cost, loss_cost))

    def meets_base_evalue(self, evalues: Float64Array) -> BoolArray:
        """Test which `evalues` are strong enough for the base pattern."""
        return ~(evalues > (np.inf if self.base_evalue is None else self.base_evalue))

    @property
    def notes(self) -> Notes:
        return {
            "weak E-value": f"{self.weak_evalue:g}",
            "most copies": self.max_copies,
            "base E-value": "none" if self.base_evalue is None else f"{self.base_evalue:g}",
            "gain cost": f"{float(self.costs.gain * self.costs.unit):g}",
            "loss cost": f"{float(self.costs.loss * self.costs.unit):g}",
        }


@dataclass(frozen=True, eq=False)
class Isolation:
    """The tables of the flagging rule, and the data that they were computed from."""

    occurrences: pd.DataFrame
    flagged: pd.DataFrame
    families: pd.DataFrame
    genomes: pd.DataFrame
    tree: GenomeTree
    parameters: FlaggingParameters
    notes: Notes
    occurrence_arrays: Occurrences
    """In the order of `occurrences`."""
    matrix: LeafFamilyMatrix
    """The same occurrences, by leaf and family."""
    is_kept: BoolArray
    is_in_base: BoolArray
    """For each occurrence: whether it is in the base pattern, which supports related genomes."""

    @property
    def assignments(self) -> Assignments:
        """All assignments, in the order of the tables."""
        return self.occurrence_arrays.assignments


def find_isolated(
    assignments: Assignments, tree: GenomeTree, parameters: FlaggingParameters, second: Assignments | None = None
) -> Isolation:
    """Apply the flagging rule. Occurrences that a `second` method disputes do not support related genomes."""
    occurrences = Occurrences.from_assignments(assignments)
    matrix = LeafFamilyMatrix.from_occurrences(occurrences, tree.tree)
    is_in_base = parameters.meets_base_evalue(occurrences.evalue)
    consensus = None if second is None else find_consensus(occurrences, second)
    if consensus:
        is_in_base &= ~consensus.is_disputed
    patterns = _analyse_patterns(matrix, is_in_base, parameters.costs)
    is_isolated = patterns.margin > 0
    is_eligible = (
        ~np.isnan(patterns.margin)
        & (occurrences.evalue > parameters.weak_evalue)
        & (occurrences.copies <= parameters.max_copies)
    )
    is_flagged = is_eligible & is_isolated
    is_hit_flagged = is_flagged[occurrences.occurrence_index] & ~occurrences.assignments.is_curated

    table = _make_occurrence_table(occurrences, patterns, is_isolated, is_flagged)
    flagged_hits = occurrences.assignments.select_rows(is_hit_flagged)
    other_genome_counts = patterns.families["genomes"].to_numpy()[flagged_hits.get_column("family")] - 1
    return Isolation(
        occurrences=table,
        flagged=flagged_hits.to_frame().assign(reason=_REASON, other_genomes=other_genome_counts),
        families=_make_family_table(occurrences, patterns, is_flagged),
        genomes=_make_genome_table(occurrences, is_isolated, is_flagged, tree.tree),
        tree=tree,
        parameters=parameters,
        notes=_summarise_flags(table, is_eligible, is_hit_flagged, parameters) | (consensus.notes if consensus else {}),
        occurrence_arrays=occurrences,
        matrix=matrix,
        is_kept=~is_hit_flagged,
        is_in_base=is_in_base,
    )


def compute_cluster_distances(tree: Tree, heights: Float64Array, present: BoolArray) -> Float64Array:
    """Return, per leaf and family, the summed distance to the family's genomes over that to all genomes.

    Scores are divided by their mean over the family's genomes, so a value above 1 marks an outlying genome. They are
    NaN for a family in one genome. Reference: Abeln et al. (2007), Materials and Methods.
    """
    sums = _sum_distances(tree, heights, np.column_stack([present, np.ones(len(present), bool)]))
    scores = sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan)  # a single genome has no distances
    totals = np.einsum("ij,ij->j", scores, present)
    scores *= np.divide(present.sum(axis=0), totals, out=np.full(len(totals), np.nan), where=totals > 0)
    return scores


@dataclass(frozen=True, eq=False)
class _PatternStatistics:
    margin: Float64Array
    """For each occurrence; NaN in a genome that is not in the tree."""
    cluster_distance: Float64Array
    families: pd.DataFrame
    """For each family: `genomes cost leaf_gains potential_leaf_gains`."""


def _sum_distances(tree: Tree, heights: Float64Array, present: BoolArray) -> Float64Array:
    """Sum each leaf's distances to the `present` leaves. A distance is the height of the last common ancestor."""
    counts = tree.count_marked_leaves(present)
    sums, height_column = np.zeros(counts.shape), heights[:, None]
    for nodes, parents, _ in tree.branch_batches:
        sums[nodes] = (counts[parents] - counts[nodes]) * height_column[parents] + sums[parents]
    return sums[tree.leaves]


def _summarise_flags(
    table: pd.DataFrame, is_eligible: BoolArray, is_hit_flagged: BoolArray, parameters: FlaggingParameters
) -> Notes:
    """Return the summary items, and warn if few flags merely reflect few eligible occurrences."""
    notes: Notes = {"occurrences weak enough to be judged": int(is_eligible.sum())}
    no_evalue_count = int(table["evalue"].isna().sum())
    if no_evalue_count == len(table):
        warn(
            "The input has no E-values, so nothing can be flagged; this does not mean that the hits are correct. "
            "Isolated occurrences are still marked. To test them, provide the search's hits with their E-values."
        )
    elif (table["evalue"] > parameters.weak_evalue).sum() < _MIN_WEAK_FRACTION * len(table):
        warn(
            "The input has few or no weak hits, so little can be flagged; this does not mean that the hits "
            "are correct. It was probably filtered already. To get weak hits, search the proteomes with "
            "`domsieve assign` (in Galaxy: Assign domains)."
        )
    elif is_eligible.sum() < _MIN_WEAK_FRACTION * len(table):
        warn(
            "Most weak occurrences have several copies or are in genomes that the tree lacks, so little can be "
            "flagged; this does not mean that they are correct. See trusted.tsv, or allow more copies (`max_copies`)."
        )
    is_isolated = table["isolated"].fillna(False)
    notes |= {
        "occurrences flagged": int(table["flagged"].sum()),
        "occurrences isolated": int(is_isolated.sum()),
        "occurrences isolated but strong (transfer or contamination?)": int(
            (is_isolated & (table["evalue"] <= parameters.weak_evalue)).sum()
        ),
        "occurrences": len(table),
        "assignments flagged": int(is_hit_flagged.sum()),
        "assignments kept": int((~is_hit_flagged).sum()),
    }
    if 0 < no_evalue_count < len(table):
        notes["occurrences not judged: no E-value"] = no_evalue_count
    if missing_count := int(table["margin"].isna().sum()):
        notes["occurrences not judged: genome not in the tree"] = missing_count
    return notes


def _analyse_patterns(matrix: LeafFamilyMatrix, is_in_base: BoolArray, costs: ParsimonyCosts) -> _PatternStatistics:
    """Compute parsimony margins from the base pattern, and cluster distances from all occurrences."""
    tree, heights = matrix.tree, compute_normalised_heights(matrix.tree)
    margin, cluster_distance = np.full((2, len(is_in_base)), np.nan)

    def analyse_batch(batch: FamilyBatch) -> pd.DataFrame:
        present, history = batch.mark_cells(), reconstruct_states(tree, batch.mark_cells(is_in_base), costs)
        margin[batch.entries] = costs.convert_units(history.margins.take(batch.cells))
        cluster_distance[batch.entries] = compute_cluster_distances(tree, heights, present).take(batch.cells)
        gains, losses = history.gains.sum(axis=0), history.losses.sum(axis=0)
        would_gain = history.margins > 0
        return pd.DataFrame(
            {
                "genomes": present.sum(axis=0),
                "cost": costs.convert_units(gains * costs.gain + losses * costs.loss),
                "leaf_gains": (would_gain & present).sum(axis=0),
                "potential_leaf_gains": (would_gain & ~present).sum(axis=0),
            }
        )

    patterns, family_patterns = matrix.merge_equal_families(is_in_base)
    pattern_table = pd.concat(patterns.map_batches(analyse_batch, "Testing isolation"))
    families = pattern_table.iloc[family_patterns].reset_index(drop=True)
    return _PatternStatistics(margin, cluster_distance, families)


def _make_occurrence_table(
    occurrences: Occurrences, patterns: _PatternStatistics, is_isolated: BoolArray, is_flagged: BoolArray
) -> pd.DataFrame:
    is_missing_from_tree = np.isnan(patterns.margin)
    columns = {
        "genome": make_categorical(occurrences.genome, occurrences.assignments.genomes),
        "family": make_categorical(occurrences.family, occurrences.assignments.families),
        "copies": occurrences.copies,
        "evalue": occurrences.evalue,
        "margin": patterns.margin,
        "isolated": pd.arrays.BooleanArray(is_isolated, is_missing_from_tree)
        if is_missing_from_tree.any()
        else is_isolated,
        "cluster_distance": patterns.cluster_distance.round(DECIMALS),
        "flagged": is_flagged,
    }
    return pd.DataFrame(columns, copy=False)


def _make_family_table(occurrences: Occurrences, patterns: _PatternStatistics, is_flagged: BoolArray) -> pd.DataFrame:
    hits = occurrences.assignments
    families = patterns.families.round(DECIMALS).assign(
        flagged=np.bincount(occurrences.family[is_flagged], minlength=len(hits.families)),
        name=pd.array([hits.family_names.get(family) for family in hits.families], "str"),
    )
    families.insert(0, "family", hits.families)
    return families


def _make_genome_table(
    occurrences: Occurrences, is_isolated: BoolArray, is_flagged: BoolArray, tree: Tree
) -> pd.DataFrame:
    """Tabulate the genomes with hits. Counts are undefined for a genome that is missing from the tree."""
    names = pd.Index(occurrences.assignments.genomes)
    is_missing_from_tree = ~names.isin(tree.leaf_names)

    def count_by_genome(mask: BoolArray) -> pd.arrays.IntegerArray:
        return pd.arrays.IntegerArray(np.bincount(occurrences.genome[mask], minlength=len(names)), is_missing_from_tree)

    families = np.bincount(occurrences.genome, minlength=len(names))
    columns = {
        "genome": names,
        "families": families,
        "isolated": count_by_genome(is_isolated),
        "flagged": count_by_genome(is_flagged),
    }
    return pd.DataFrame(columns)[families > 0].reset_index(drop=True)
