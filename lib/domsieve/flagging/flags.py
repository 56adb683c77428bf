"""`flag_isolated`, which combines the flagging rule with the confidence model, and its result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from domsieve import defaults
from domsieve.core.assignments import Assignments, convert_to_frame
from domsieve.core.tree import Tree
from domsieve.errors import InputError
from domsieve.flagging.decoys import match_completeness, match_decoys
from domsieve.flagging.isolation import DECIMALS, FlaggingParameters, Isolation, find_isolated
from domsieve.flagging.missing import find_likely_missed
from domsieve.flagging.model import load_model
from domsieve.flagging.parsimony import Reconstruction, compute_histories, reconstruct_states
from domsieve.flagging.trust import Trust, TrustThresholds, assess_trust
from domsieve.genome_tree.building import GenomeTree, adopt_tree, build_tree, make_trivial_tree
from domsieve.matching.names import format_near_matches
from domsieve.util.typing import BoolArray

_FAMILY_COLUMNS = ("family", "genomes", "gains", "losses", "cost", "leaf_gains", "potential_leaf_gains", "age")
# These items open the summary, because a Galaxy report shows only its first rows.
_LEADING_ITEMS = (
    "assignments trusted",
    "additions",
    "additions resolved only to a clan",
    "decoys that would be trusted",
    "occurrences weak enough to be judged",
)


@dataclass(frozen=True, eq=False)
class Flags(Isolation):
    """The tables that `domsieve flag` writes: those of the flagging rule, and the verdict on each hit."""

    trust: Trust
    missing: pd.DataFrame
    """Families that a genome lacks although all its closest relatives have them."""
    is_unresolved: BoolArray
    """For each occurrence: are its trusted hits resolved only to a clan? Histories treat it as missing data."""

    @cached_property
    def trusted(self) -> pd.DataFrame:
        """The assignments to carry into further analysis."""
        return convert_to_frame(self.trust.to_arrow().filter(self.trust.is_trusted))

    @cached_property
    def kept(self) -> pd.DataFrame:
        """Every assignment that is not flagged."""
        return self.assignments.select_rows(self.is_kept).to_frame()

    def most_flagged(self, count: int = defaults.SHOWN_FAMILIES) -> list[str]:
        """Return up to `count` families with isolated occurrences, by decreasing number of flags."""
        ranked = self.families.sort_values(["flagged", "leaf_gains"], ascending=False, kind="stable")
        return list(ranked["family"][ranked["leaf_gains"] > 0][:count])

    def find_family(self, family: str) -> str:
        """Return the identifier of a family, from its name or its accession with or without a version."""
        identifiers = self.families["family"].tolist()
        identifier_by_name = dict(zip(self.families["name"].fillna(""), identifiers, strict=True))
        identifier_by_name |= {identifier: identifier for identifier in identifiers}
        for candidate in (family, family.rpartition(".")[0]):
            if candidate and candidate in identifier_by_name:
                return str(identifier_by_name[candidate])
        raise InputError(
            f"The input has no family {format_near_matches([family], identifier_by_name)}. Check the spelling."
        )

    def reconstruct_history(self, family: str) -> tuple[pd.DataFrame, Reconstruction]:
        """Return a family's occurrences, indexed by genome, and the gains and losses of the trusted ones."""
        mask = (self.occurrences["family"] == self.find_family(family)).to_numpy()
        rows = self.occurrences[mask]
        rows = rows.set_index(rows["genome"].astype("str"))
        base_genomes = rows.index[self.is_in_base[mask] & rows["trusted"].to_numpy()]
        leaves = pd.Index(self.tree.tree.leaf_names)
        present, unknown = leaves.isin(base_genomes), leaves.isin(rows.index[self.is_unresolved[mask]])
        return rows, reconstruct_states(self.tree.tree, present[:, None], self.parameters.costs, unknown[:, None])


def flag_isolated(
    assignments: Assignments | pd.DataFrame,
    tree: GenomeTree | Tree | None = None,
    *,
    weak_evalue: float | None = None,
    max_copies: int = defaults.MAX_COPIES,
    base_evalue: float | None = None,
    second: Assignments | None = None,
    gain_cost: float = defaults.GAIN_COST,
    loss_cost: float = defaults.LOSS_COST,
    decoys: Assignments | pd.DataFrame | None = None,
    completeness: Mapping[str, float] | None = None,
    min_confidence: float | None = None,
    max_fdr: float | None = None,
) -> Flags:
    """Flag the occurrences of families that are weak, single and isolated, and tell which hits to trust.

    An occurrence is isolated when every most parsimonious history of its family has a gain in that genome alone.
    Time grows with the number of assignments, and with genomes times families.

    Reference: Abeln S, Teubner C, Deane CM (2007) PLoS Comput Biol 3(1):e3.

    Args:
        assignments: Hits, weak ones included. A DataFrame is read by `Assignments.from_frame`.
        tree: From `build_tree` or `adopt_tree`, which are called with their defaults for None or a `Tree`.
            One genome needs none.
        weak_evalue: Only occurrences with a larger E-value are flagged. By default 1e-4, or 1e-8 for
            SUPERFAMILY.
        max_copies: Only occurrences in at most this many genes are flagged.
        base_evalue: Maximum E-value of an occurrence that supports related genomes.
        second: Another method's hits. Only occurrences that it does not dispute support related genomes.
        gain_cost: The cost of gaining a family.
        loss_cost: The cost of losing one.
        decoys: The same search on the reversed proteomes, which gives q-values.
        completeness: Of genomes, from 0 to 1, as from `read_completeness`. The others are taken as complete.
        min_confidence: Minimum confidence of an addition: a hit that is neither curated nor, where its family has no
            curated threshold, strong. Without `decoys`, the default is 0.9.
        max_fdr: Instead, add as many hits as this false discovery rate among them allows. Needs `decoys`, with which
            the default is 0.01.

    Returns:
        The tables of `domsieve flag`, and the summary in `notes`.

    Raises:
        InputError: A setting is out of range, or `tree`, `decoys` or `completeness` does not match the genomes.

    >>> from domsieve import parse_newick
    >>> hits = pd.DataFrame({"genome": list("abcdd"), "family": list("xxxxy"), "evalue": [1e-30] * 4 + [0.02]})
    >>> flag_isolated(hits, parse_newick("((a,b),(c,d));")).flagged[["genome", "family", "evalue"]]
      genome family  evalue
    0      d      y    0.02
    """
    if isinstance(assignments, pd.DataFrame):
        assignments = Assignments.from_frame(assignments)
    if isinstance(decoys, pd.DataFrame):
        decoys = Assignments.from_frame(decoys)
    parameters = FlaggingParameters.from_options(
        assignments, weak_evalue, max_copies, base_evalue, gain_cost, loss_cost
    )
    thresholds = TrustThresholds.from_options(min_confidence, max_fdr, has_decoys=decoys is not None)
    if not isinstance(tree, GenomeTree):
        tree = adopt_tree(tree, assignments) if tree else make_trivial_tree(assignments) or build_tree(assignments)

    isolation = find_isolated(assignments, tree, parameters, second)
    arrays, weak_evalue = isolation.occurrence_arrays, parameters.weak_evalue
    fractions, completeness_notes = match_completeness(completeness or {}, assignments.genomes)
    decoy_arrays, decoy_notes = (None, {}) if decoys is None else match_decoys(decoys, arrays, weak_evalue)
    trust = assess_trust(
        arrays, decoy_arrays, ~isolation.is_kept, fractions, weak_evalue, thresholds, load_model().predict
    )
    is_strong, is_counted, is_trusted = (
        np.bincount(arrays.occurrence_index[mask], minlength=len(arrays)) > 0
        for mask in (trust.is_trusted & ~trust.is_addition, trust.is_counted, trust.is_trusted)
    )
    is_unresolved = is_trusted & ~is_counted
    missing = find_likely_missed(assignments, isolation.matrix, is_strong, trust.genome_cluster, fractions)
    occurrences = isolation.occurrences.assign(**trust.score_occurrences(), trusted=is_counted)
    histories = compute_histories(isolation.matrix, is_counted, isolation.is_in_base, is_unresolved, parameters.costs)
    families = isolation.families.assign(**histories.round(DECIMALS))[[*_FAMILY_COLUMNS, "flagged", "name"]]
    notes = isolation.notes | trust.summarise() | {"likely missed occurrences": len(missing)}
    notes |= parameters.notes | completeness_notes | decoy_notes
    notes = {item: notes[item] for item in _LEADING_ITEMS if item in notes} | notes
    isolation = replace(isolation, occurrences=occurrences, families=families, notes=notes)
    return Flags(**vars(isolation), trust=trust, missing=missing, is_unresolved=is_unresolved)
