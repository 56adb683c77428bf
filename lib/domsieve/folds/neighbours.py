"""Superposing templates within each superfamily, and merging their profiles along the structural alignments."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from domsieve.core.fold_library import Equivalences, FoldLibrary, Superpositions
from domsieve.core.residues import BURIAL_EDGES, CONTACT_SHAPES, SECONDARY_STATES, ObservedStates, StructOfArrays
from domsieve.util.parallel import map_in_processes
from domsieve.util.typing import BoolArray, Float32Array, IndexArray, Int32Array

_MIN_PAIRS_PER_PROCESS = 200

MIN_TM_SCORE = 0.5
"""Above this, two structures usually have the same fold (Xu and Zhang 2010)."""
_MAX_DISTANCE = 5.0
_HALF_WEIGHT_DISTANCE = 3.0


@dataclass(frozen=True, eq=False)
class MergedProfiles(StructOfArrays):
    """Weighted means over each residue and its structurally equivalent residues."""

    frequencies: Float32Array
    depth: Float32Array
    """The residue's depth, multiplied by the template's gain in diversity from merging."""
    secondary: Float32Array
    """The fraction in each state; all 0 where no structure is reliable. Likewise `burial`."""
    burial: Float32Array
    core: Float32Array
    """The weighted fraction of the template's neighbours with an equivalent residue; 0 without neighbours."""


def select_neighbour_pairs(library: FoldLibrary, neighbour_count: int) -> list[tuple[int, int]]:
    """Pair each template with up to `neighbour_count` members of its superfamily, to avoid quadratic cost.

    Members are taken round-robin over the families, most similar first, because other families add most diversity.
    """
    families, superfamilies = library.compute_groups("family"), library.compute_groups("superfamily")
    pairs: set[tuple[int, int]] = set()
    for members in pd.Series(superfamilies).groupby(superfamilies).indices.values():
        members = np.asarray(members)
        fingerprints = np.array([_compute_fingerprint(library, member) for member in members.tolist()])
        for member, fingerprint in zip(members.tolist(), fingerprints, strict=True):
            nearest = members[np.argsort(((fingerprints - fingerprint) ** 2).sum(axis=1), kind="stable")]
            nearest = nearest[nearest != member]
            selected = nearest[np.argsort(_rank_within_groups(families[nearest]), kind="stable")[:neighbour_count]]
            pairs.update((min(member, other), max(member, other)) for other in selected.tolist())
    return sorted(pairs)


def superpose_templates(library: FoldLibrary, pairs: Sequence[tuple[int, int]]) -> FoldLibrary:
    """Superpose the template `pairs`, and return the library with these replacing its superpositions."""
    if not pairs:
        return replace(library, superpositions=Superpositions(), equivalences=Equivalences())
    from domsieve.structures.superposition import superpose  # imports numba

    observed = [library.observed[library.get_rows(template)] for template in range(len(library))]
    tasks = [(observed[first], observed[second]) for first, second in pairs]
    superpositions = map_in_processes(superpose, tasks, "Superposing", len(pairs), _MIN_PAIRS_PER_PROCESS)
    templates, lengths = np.array(pairs, np.int32), np.array([len(result.pairs) for result in superpositions], np.int32)
    residues = np.concatenate([result.pairs for result in superpositions]) + library.offsets[templates].repeat(
        lengths, axis=0
    )
    tm_scores, rmsd = np.array([(result.tm_score, result.rmsd) for result in superpositions], np.float32).T
    return replace(
        library,
        superpositions=Superpositions(templates[:, 0], templates[:, 1], tm_scores, rmsd, lengths),
        equivalences=Equivalences(
            residues[:, 0].astype(np.int32),
            residues[:, 1].astype(np.int32),
            np.concatenate([result.distances for result in superpositions]),
        ),
    )


def merge_profiles(
    library: FoldLibrary, without: BoolArray | None = None, templates: Sequence[int] | None = None
) -> MergedProfiles:
    """Merge each template's profile with those of its superposed neighbours, as 3D-PSSM and HMAP do.

    Families have equal total weight. A residue's weight falls with its distance and is proportional to its depth.

    Args:
        library: A library; templates without superpositions keep their profiles.
        without: A mask of templates that contribute to no other. A benchmark must exclude the query's family.
        templates: The indices of the templates to merge; by default all.

    Returns:
        Arrays with one row per residue of `templates`, concatenated in that order.
    """
    return make_profile_merger(library, without)(range(len(library)) if templates is None else templates)


def make_profile_merger(
    library: FoldLibrary, is_excluded: BoolArray | None = None
) -> Callable[[Iterable[int]], MergedProfiles]:
    """Index the superpositions once, and return a function that merges the profiles of selected templates."""
    pairs, families = library.superpositions, library.compute_groups("family")
    recipients, donors = np.append(pairs.first, pairs.second), np.append(pairs.second, pairs.first)
    is_usable = np.tile(pairs.tm_scores >= MIN_TM_SCORE, 2) & (True if is_excluded is None else ~is_excluded[donors])
    links = np.flatnonzero(is_usable)[np.argsort(recipients[is_usable], kind="stable")]
    bounds, ends = np.searchsorted(recipients[links], np.arange(len(library) + 1)), np.cumsum(pairs.lengths)

    def get_equivalents(link: int) -> tuple[Int32Array, Int32Array, Float32Array]:
        is_reversed, pair = divmod(link, len(pairs))
        matches = library.equivalences[ends[pair] - pairs.lengths[pair] : ends[pair]]
        matches = matches[matches.distances < _MAX_DISTANCE]
        recipient_rows, donor_rows = (matches.second, matches.first) if is_reversed else (matches.first, matches.second)
        return recipient_rows, donor_rows, 1 / (1 + (matches.distances / _HALF_WEIGHT_DISTANCE) ** 2)

    def merge_template(template: int) -> MergedProfiles:
        template_links, rows = links[bounds[template] : bounds[template + 1]], library.get_rows(template)
        member_families = families[np.append(template, donors[template_links])]
        weights = (1 / (member_families[:, None] == member_families).sum(axis=1)).tolist()
        sums, coverage = (
            _compute_contributions(library, rows) * weights[0],
            np.zeros(library.lengths[template], np.float32),
        )
        for link, weight in zip(template_links.tolist(), weights[1:], strict=True):
            recipient_rows, donor_rows, distance_weights = get_equivalents(link)
            sums[recipient_rows - rows.start] += _compute_contributions(library, donor_rows) * (
                weight * distance_weights[:, None]
            )
            coverage[recipient_rows - rows.start] += weight / sum(weights[1:])
        amino_acid_count = library.profile.frequencies.shape[1]
        frequencies, secondary, burial = (
            part / part.sum(axis=1, keepdims=True).clip(1e-9)
            for part in np.hsplit(sums, [amino_acid_count, amino_acid_count + len(SECONDARY_STATES)])
        )
        gain = np.exp(
            max(_compute_mean_entropy(frequencies) - _compute_mean_entropy(library.profile.frequencies[rows]), 0)
        )
        depth = np.minimum(library.profile.depth[rows] * np.float32(gain), amino_acid_count)
        return MergedProfiles(frequencies, depth, secondary, burial, coverage)

    return lambda templates: MergedProfiles.concatenate(list(map(merge_template, templates)))


def _compute_fingerprint(library: FoldLibrary, template: int) -> Float32Array:
    """Return the square roots of the 3Di dipeptide counts, which reflect both shape and size."""
    letters = library.observed.contact_shapes[library.get_rows(template)].astype(np.intp)
    counts = np.bincount(letters[:-1] * CONTACT_SHAPES + letters[1:], minlength=CONTACT_SHAPES**2)
    return np.sqrt(counts.astype(np.float32))


def _rank_within_groups(values: IndexArray) -> IndexArray:
    """Count the earlier occurrences of each value.

    >>> _rank_within_groups(np.array([7, 3, 7, 7, 3])).tolist()
    [0, 0, 1, 2, 1]
    """
    order = np.argsort(values, kind="stable")
    counts = np.empty_like(order)
    counts[order] = np.arange(len(order)) - np.searchsorted(values[order], values[order])
    return counts


def _compute_contributions(library: FoldLibrary, rows: slice | Int32Array) -> Float32Array:
    frequencies = library.profile.frequencies[rows] * library.profile.depth[rows, None]
    return np.hstack([frequencies, _encode_states(library.observed[rows])])


def _encode_states(observed: ObservedStates) -> BoolArray:
    secondary = observed.secondary[:, None] == np.arange(len(SECONDARY_STATES))
    burial = observed.burial[:, None] == np.arange(len(BURIAL_EDGES) + 1)
    return np.asarray(np.hstack([secondary, burial]) & observed.reliable[:, None])


def _compute_mean_entropy(frequencies: Float32Array) -> float:
    return float(-(frequencies * np.log(frequencies.clip(1e-9))).sum() / len(frequencies))
