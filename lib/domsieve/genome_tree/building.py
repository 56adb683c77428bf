"""The genome tree: built by neighbour joining from family content, or fitted from the user's tree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import get_args

import numpy as np
import pandas as pd

from domsieve import defaults
from domsieve.core.assignments import Assignments
from domsieve.core.notes import Notes
from domsieve.core.tree import Tree
from domsieve.errors import InputError, format_counted_list, format_list, validate_choice, validate_minimum
from domsieve.genome_tree.distances import GenomeContent, compute_content_distances
from domsieve.matching.names import format_near_matches, match_names, validate_unique_leaves
from domsieve.phylogeny.clades import add_support, normalise_tree
from domsieve.phylogeny.fitting import (
    format_missing_names,
    list_inexact_matches,
    match_leaves,
    prune_and_rename_leaves,
    root_and_join_trees,
    validate_disjoint_leaves,
)
from domsieve.phylogeny.joining import join_neighbours_inplace
from domsieve.phylogeny.rooting import join_at_root, root_at_midpoint, root_by_outgroup
from domsieve.util.parallel import map_in_processes

_BYTES_PER_PAIR = 8
_MAX_BOOTSTRAP_BYTES = 4e9  # for the distance matrices of all processes
_MIN_JOINS_PER_PROCESS = 15_000  # amortises the start-up of a process


@dataclass(frozen=True, eq=False)
class GenomeTree:
    """A rooted tree without unary nodes, whose leaves have the names of the genomes."""

    tree: Tree
    notes: Notes
    """The method, and the skipped genomes with their reasons."""
    has_support: bool = False
    """Whether the internal labels are bootstrap percentages."""

    @cached_property
    def normalised(self) -> Tree:
        """The same tree with every leaf 1.0 from the root."""
        return normalise_tree(self.tree)


def build_tree(
    assignments: Assignments,
    *,
    max_evalue: float = defaults.TREE_MAX_EVALUE,
    distance: defaults.Distance = defaults.DISTANCE,
    outgroup: Sequence[str] = (),
    bootstrap: int = defaults.TREE_BOOTSTRAP,
    seed: int = defaults.SEED,
) -> GenomeTree:
    """Build the neighbour-joining tree of genomes from the presence of families.

    Copy numbers are not used. A genome without any confident family is skipped
    and listed in the notes. Memory is 8 bytes for each pair of genomes.

    Args:
        assignments: Hits or counts in at least two genomes.
        max_evalue: A family is present if it has a hit up to this E-value, or a hit without one.
        distance: The distance between two genomes' sets of families.
        outgroup: Genomes to root by. With none, the root is the midpoint.
        bootstrap: The number of bootstrap replicates over families.
        seed: The random seed of the bootstrap.

    Returns:
        The rooted tree. With `bootstrap`, its internal labels are support values in percent.

    Raises:
        InputError: Fewer than two genomes have a confident family, there are too many, or `outgroup` is unknown.

    >>> from domsieve import format_newick
    >>> hits = pd.DataFrame({"genome": list("aabbcc"), "family": list("xyxyxz")})
    >>> format_newick(build_tree(Assignments.from_frame(hits), distance="dice").tree)
    '(c:0.25,(a:0,b:0):0.25);'
    """
    validate_minimum("bootstrap", bootstrap, 0)
    genomes, content = _compute_confident_content(assignments, max_evalue, distance)
    outgroup_leaves = _match_outgroup(outgroup, genomes)
    unrooted = _join_genomes(content, distance, genomes)
    tree = root_by_outgroup(unrooted, outgroup_leaves) if outgroup_leaves else root_at_midpoint(unrooted)
    if bootstrap:
        tree = add_support(tree, _build_replicates(content, distance, genomes, bootstrap, seed))

    notes: Notes = {
        "genomes in the tree": len(genomes),
        "families behind the tree": len(content.family_codes),
        **_list_skipped_genomes(assignments, genomes, f"no hit with an E-value of {max_evalue:g} or less"),
        "largest E-value used for the tree": f"{max_evalue:g}"
        if "evalue" in assignments.rows.column_names
        else "the input has no E-values",
        "distance": distance,
        "root": f"outgroup {format_list(outgroup_leaves)}" if outgroup_leaves else "midpoint",
        "negative branch lengths set to zero": int((unrooted.lengths < 0).sum()),
        **({"bootstrap samples": bootstrap, "seed": seed} if bootstrap else {}),
    }
    return GenomeTree(tree, notes, has_support=bootstrap > 0)


def genome_distances(
    assignments: Assignments,
    *,
    max_evalue: float = defaults.TREE_MAX_EVALUE,
    distance: defaults.Distance = defaults.DISTANCE,
) -> pd.DataFrame:
    """Compute the distances that `build_tree` joins.

    Args:
        assignments: Hits or counts in at least two genomes.
        max_evalue: As in `build_tree`.
        distance: As in `build_tree`.

    Returns:
        A symmetric matrix, indexed by the genomes that have a confident family.

    Raises:
        InputError: Fewer than two genomes have a confident family, or there are too many.
    """
    genomes, content = _compute_confident_content(assignments, max_evalue, distance)
    return pd.DataFrame(compute_content_distances(content, distance), genomes, genomes, copy=False)


def adopt_tree(
    trees: Tree | Sequence[Tree],
    assignments: Assignments,
    *,
    root: defaults.Rooting | None = None,
    outgroup: Sequence[str] = (),
    skip_missing: bool = False,
) -> GenomeTree:
    """Root the user's tree, match its leaves to the genomes, and prune it to those that have data.

    Args:
        trees: One tree, or several of different genomes (Bacteria and Archaea), which are joined at a root.
        assignments: Hits or counts in the genomes.
        root: By default the outgroup if one is named; otherwise a rooted tree keeps its root, and an
            unrooted one gets its midpoint.
        outgroup: Leaves to root by. They need no data, since rooting comes before pruning.
        skip_missing: Skip genomes that are missing from the tree, instead of raising an error.

    Returns:
        The pruned tree, whose leaves have the names of the genomes.

    Raises:
        InputError: Genomes are missing from the tree, several trees share leaves, or `root` contradicts `outgroup`.
    """
    tree, rooting = _root_trees([trees] if isinstance(trees, Tree) else trees, root, outgroup)
    with_data = list(compress(assignments.genomes, assignments.genome_sizes))
    leaf_by_genome = match_leaves(tree, with_data)
    if len(leaf_by_genome) < len(with_data) and (not skip_missing or len(leaf_by_genome) < 2):
        raise InputError(
            f"{format_missing_names(tree, with_data, leaf_by_genome, 'genomes')} Use the same names in both"
            + (", or skip these genomes with `skip_missing`." if len(leaf_by_genome) > 1 else ".")
        )
    _validate_genome_count(list(leaf_by_genome), "has any hit")

    notes: Notes = {"genomes in the tree": len(leaf_by_genome), "root": rooting}
    notes |= _list_skipped_genomes(assignments, list(leaf_by_genome), "not in the tree")
    if inexact_matches := list_inexact_matches(leaf_by_genome):
        notes["genomes matched to leaves spelled otherwise"] = format_counted_list(inexact_matches)
    if unused_leaves := set(tree.leaf_names) - set(leaf_by_genome.values()):
        notes["leaves left out: no data"] = format_counted_list(sorted(unused_leaves))
    return GenomeTree(prune_and_rename_leaves(tree, leaf_by_genome), notes)


def make_trivial_tree(assignments: Assignments, max_evalue: float = defaults.TREE_MAX_EVALUE) -> GenomeTree | None:
    """Return a star of the genomes with hits, if fewer than two have a hit up to `max_evalue`; otherwise None.

    Hits can be flagged on this tree although none can be built. A single genome is the only child of the root.
    """
    confident_genomes = assignments.get_column("genome")[~(assignments.get_column("evalue") > max_evalue)]
    genomes = list(compress(assignments.genomes, assignments.genome_sizes))
    if not genomes or np.count_nonzero(np.bincount(confident_genomes)) > 1:
        return None
    tree = Tree.from_parents([-1] + [0] * len(genomes), np.full(len(genomes) + 1, np.nan), ["", *genomes])
    notes: Notes = {"genomes in the tree": len(genomes), "root": "none, as fewer than two genomes have strong hits"}
    return GenomeTree(tree, notes | _list_skipped_genomes(assignments, genomes, ""))


def validate_rooting(root: defaults.Rooting | None, outgroup: Sequence[str]) -> None:
    """Reject a `root` that contradicts `outgroup`."""
    if root is not None:
        validate_choice("root", root, get_args(defaults.Rooting))
    if root == "outgroup" and not outgroup:
        raise InputError("Rooting by an outgroup needs its genomes. Name at least one in `outgroup`.")
    if outgroup and root not in (None, "outgroup"):
        raise InputError(f"An outgroup is named, but `root` is {root!r}. Choose one of the two.")


def _match_outgroup(outgroup: Sequence[str], leaves: Sequence[str]) -> list[str]:
    names = [outgroup] if isinstance(outgroup, str) else outgroup
    matches = match_names(names, leaves)
    if unknown := set(names) - matches.keys():
        raise InputError(
            f"The outgroup is not in the tree: {format_near_matches(unknown, leaves)}. Check the spelling."
        )
    return list(matches.values())


def _validate_genome_count(genomes: list[str], condition: str) -> None:
    if len(genomes) < 2:
        raise InputError(
            f"At least two genomes are needed, and {f'only {genomes[0]}' if genomes else 'none'} {condition}. "
            "Provide a file for each genome, a table with a genome column, or `protein_genomes`."
        )


def _list_skipped_genomes(assignments: Assignments, included: Sequence[str], reason: str) -> Notes:
    """List every skipped genome by name, because no table shows them."""
    empty = list(compress(assignments.genomes, assignments.genome_sizes == 0))
    others = sorted(set(assignments.genomes).difference(included, empty))
    groups = {"no hits at all": empty, reason: others}
    return {
        f"genomes left out: {cause}": f"{len(names):,}: {', '.join(names)}" for cause, names in groups.items() if names
    }


def _join_genomes(content: GenomeContent, distance: defaults.Distance, genomes: list[str]) -> Tree:
    return join_neighbours_inplace(compute_content_distances(content, distance), genomes)


def _build_replicates(
    content: GenomeContent, distance: defaults.Distance, genomes: list[str], count: int, seed: int
) -> list[Tree]:
    """Build bootstrap trees in processes, because neighbour joining holds the GIL."""
    rng = np.random.default_rng(seed)
    tasks = ((content.resample(rng), distance, genomes) for _ in range(count))
    memory_fraction = _BYTES_PER_PAIR * len(genomes) ** 2 / _MAX_BOOTSTRAP_BYTES
    min_tasks = math.ceil(max(_MIN_JOINS_PER_PROCESS / len(genomes), count * memory_fraction))
    return map_in_processes(_join_genomes, tasks, "Bootstrap", count, min_tasks)


def _compute_confident_content(
    assignments: Assignments, max_evalue: float, distance: defaults.Distance
) -> tuple[list[str], GenomeContent]:
    """Return the genomes that have confident families, and their content of those families."""
    validate_minimum("max_evalue", max_evalue, 0)
    validate_choice("distance", distance, get_args(defaults.Distance))
    if (count := len(assignments.genomes)) > defaults.MAX_JOINED_GENOMES:
        raise InputError(
            f"A tree of {count:,} genomes would need {_BYTES_PER_PAIR * count**2 / 1e9:,.0f} GB; the limit is "
            f"{defaults.MAX_JOINED_GENOMES:,} genomes. Use fewer genomes, or provide a tree."
        )
    is_confident = ~(assignments.get_column("evalue") > max_evalue)
    genome, family = (assignments.get_column(name)[is_confident] for name in ("genome", "family"))
    has_families, has_genomes = np.bincount(genome) > 0, np.bincount(family) > 0
    genomes = list(compress(assignments.genomes, has_families))
    _validate_genome_count(genomes, f"has a hit with an E-value of {max_evalue:g} or less")
    return genomes, GenomeContent.from_cells((has_families.cumsum() - 1)[genome], (has_genomes.cumsum() - 1)[family])


def _root_trees(trees: Sequence[Tree], root: defaults.Rooting | None, outgroup: Sequence[str]) -> tuple[Tree, str]:
    """Return the rooted, joined tree and a description of the rooting."""
    validate_disjoint_leaves(trees)
    validate_rooting(root, outgroup)
    suffix = f"; {len(trees)} trees were joined" if len(trees) > 1 else ""
    if outgroup:
        leaves = [name for tree in trees for name in tree.leaf_names]
        outgroup_leaves = _match_outgroup(outgroup, list(dict.fromkeys(leaves)))
        validate_unique_leaves(outgroup_leaves, leaves)
        return root_by_outgroup(
            join_at_root(trees), outgroup_leaves
        ), f"outgroup {format_list(outgroup_leaves)}{suffix}"
    if root == "midpoint":
        return root_at_midpoint(join_at_root(trees)), f"midpoint{suffix}"
    if root == "keep" or all(tree.rooted for tree in trees):
        return replace(join_at_root(trees), rooted=True), f"as given{suffix}"
    return root_and_join_trees(trees), f"midpoint, because the tree was unrooted{suffix}"
