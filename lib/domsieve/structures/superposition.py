"""Structural alignment of two chains by maximising the TM-score, with a search similar to TM-align's."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from biotite.sequence.align import SubstitutionMatrix

from domsieve.core.residues import ObservedStates
from domsieve.sequence.profile_aligner import find_best_path
from domsieve.util.typing import Float32Array, IndexArray

_MIN_RELIABLE_RESIDUES, _MIN_DOMAIN_LENGTH = 5, 30
_GAP_OPEN = 0.6
_SHAPE_GAP_OPEN = 16.0
_FRAGMENT_LENGTH = 24
_FRAGMENTS_PER_CHAIN = 6
_DIAGONAL_COUNT = 48
_SUBSAMPLING_STEP = 3
_MIN_SUBSAMPLED_LENGTH = 50
_CANDIDATE_COUNT, _REFINED_COUNT = 12, 4
_MAX_ITERATIONS = 8


class Superposition(NamedTuple):
    pairs: IndexArray
    """Shape (pairs, 2): 0-based indices of the aligned residues that lie within TM-align's distance cutoff."""
    distances: Float32Array
    tm_score: float
    """Normalised by the length of the shorter chain."""

    @property
    def rmsd(self) -> float:
        return float(np.sqrt((self.distances**2).mean())) if len(self.pairs) else float("nan")


class _Fit(NamedTuple):
    score: float
    transform: Float32Array
    """Shape (4, 3): a rotation matrix above a translation, mapping the moving chain onto the fixed one."""
    pairs: IndexArray
    distances: Float32Array


@dataclass(frozen=True, eq=False)
class _ChainPair:
    moving: Float32Array
    fixed: Float32Array

    @property
    def length(self) -> int:
        return min(len(self.moving), len(self.fixed))

    @property
    def scale(self) -> float:
        """The TM-score's d0: the distance in angstroms at which a pair contributes 0.5."""
        return float(max(1.24 * max(self.length - 15, 0) ** (1 / 3) - 1.8, 0.5))

    @property
    def search_scale(self) -> float:
        return max(self.scale, 2.0) + 0.8

    def compute_similarity(self, transform: Float32Array, scale: float, step: int = 1) -> Float32Array:
        """Compute the TM-score term of every residue pair, using every `step`-th residue."""
        moved, fixed = _apply_transform(self.moving[::step], transform), self.fixed[::step]
        squared_distances = moved @ (-2 * fixed.T)
        squared_distances += (moved**2).sum(axis=1, keepdims=True) + scale**2
        squared_distances += (fixed**2).sum(axis=1)
        return np.asarray(np.divide(scale**2, squared_distances, out=squared_distances))

    def estimate_score(self, transform: Float32Array) -> float:
        """Score a transform without refitting it; long chains are subsampled."""
        scores = self.compute_similarity(
            transform, self.search_scale + 1, _SUBSAMPLING_STEP if self.length >= _MIN_SUBSAMPLED_LENGTH else 1
        )
        return float(scores[*find_best_path(scores, 0).T].sum())

    def refine(self, transform: Float32Array, max_iterations: int, gap_open: float = _GAP_OPEN) -> _Fit:
        """Alternate alignment and fitting until the TM-score converges, and return the best fit."""
        fits: list[_Fit] = []
        while len(fits) < max_iterations and (len(fits) < 2 or fits[-1].score > fits[-2].score + 1e-3):
            pairs = find_best_path(self.compute_similarity(transform, self.search_scale), gap_open)
            moving, fixed = self.moving[pairs[:, 0]], self.fixed[pairs[:, 1]]
            transform = _refit_weighted(moving, fixed, transform, self.search_scale - 0.8)
            squared_distances = _compute_squared_distances(moving, fixed, transform)
            score = float(_compute_tm_terms(squared_distances, self.scale).sum()) / self.length
            fits.append(_Fit(score, transform, pairs, np.sqrt(squared_distances)))
        return max(fits, key=lambda fit: fit.score)


def superpose(first: ObservedStates, second: ObservedStates) -> Superposition:
    """Align two structures by the alpha carbons of their reliable residues.

    Initial transforms come from alignments of local shape, gapless alignments and fragment pairs. The best are refined
    by alternating alignment and least-squares fitting.

    Args:
        first: From `observe_structure`.
        second: Likewise.

    Returns:
        The aligned pairs, their distances in angstroms, and the TM-score. With too few reliable residues in either
            structure, there are no pairs and the TM-score is 0.
    """
    first_indices, second_indices = np.flatnonzero(first.reliable), np.flatnonzero(second.reliable)
    if not (_has_enough_reliable_residues(first) and _has_enough_reliable_residues(second)):
        return Superposition(np.empty((0, 2), np.intp), np.empty(0, np.float32), 0.0)
    chains = _ChainPair(
        *(
            points - points.mean(axis=0)
            for points in (first.coordinates[first_indices], second.coordinates[second_indices])
        )
    )
    transforms = np.concatenate(
        [
            _seed_from_local_shape(chains, first[first_indices], second[second_indices]),
            _seed_from_gapless_alignments(chains),
            _seed_from_fragments(chains),
        ]
    )
    transforms = transforms[
        np.argsort([-chains.estimate_score(transform) for transform in transforms], kind="stable")[:_CANDIDATE_COUNT]
    ]
    initial_fits = sorted((chains.refine(transform, 1) for transform in transforms), key=lambda fit: -fit.score)
    best = max(
        (chains.refine(fit.transform, _MAX_ITERATIONS) for fit in initial_fits[:_REFINED_COUNT]),
        key=lambda fit: fit.score,
    )
    best = chains.refine(best.transform, 2, gap_open=_GAP_OPEN / 3)
    is_close = best.distances < 1.5 * chains.length**0.3 + 3.5  # TM-align's cutoff
    pairs = np.column_stack([first_indices[best.pairs[is_close, 0]], second_indices[best.pairs[is_close, 1]]])
    return Superposition(pairs, best.distances[is_close], best.score)


def _has_enough_reliable_residues(observed: ObservedStates) -> bool:
    """Exclude poor models, whose single confident helix would fit any protein with a high TM-score."""
    return bool(observed.reliable.sum() >= np.clip(len(observed) / 2, _MIN_RELIABLE_RESIDUES, _MIN_DOMAIN_LENGTH))


def _seed_from_local_shape(chains: _ChainPair, first: ObservedStates, second: ObservedStates) -> Float32Array:
    """Fit the alignments by 3Di letters and by secondary structure, both whole and in windows."""
    same_state = (first.secondary[:, None] == second.secondary).astype(np.float32)
    letter_scores = _load_3di_matrix()[first.contact_shapes][:, second.contact_shapes] + same_state
    transforms = []
    for pairs in (find_best_path(letter_scores, _SHAPE_GAP_OPEN), find_best_path(same_state, 1)):
        in_window = abs(np.arange(len(pairs)) - np.linspace(0, len(pairs) - 1, 8)[:, None]) < _FRAGMENT_LENGTH
        weights = np.vstack([in_window, np.ones(len(pairs))]).astype(np.float32)
        moving, fixed = chains.moving[pairs[:, 0]], chains.fixed[pairs[:, 1]]
        transforms.append(_refit_weighted(moving, fixed, _fit_kabsch(moving, fixed, weights), chains.search_scale))
    return np.concatenate(transforms)


def _seed_from_gapless_alignments(chains: _ChainPair) -> Float32Array:
    """Fit evenly spaced gapless alignments, and return the best transforms."""
    overlap = chains.length // 2
    shifts = np.unique(
        np.linspace(overlap - len(chains.moving), len(chains.fixed) - overlap, _DIAGONAL_COUNT).astype(int)
    )
    partners = np.arange(len(chains.moving)) + shifts[:, None]
    is_paired = ((partners >= 0) & (partners < len(chains.fixed))).astype(np.float32)
    fixed = chains.fixed.take(partners, axis=0, mode="clip")
    transforms = _fit_kabsch(chains.moving, fixed, is_paired)
    transforms = _refit_weighted(chains.moving, fixed, transforms, chains.search_scale, is_paired)
    scores = (
        _compute_tm_terms(_compute_squared_distances(chains.moving, fixed, transforms), chains.search_scale) * is_paired
    ).sum(axis=1)
    return transforms[np.argsort(-scores, kind="stable")[:_CANDIDATE_COUNT]]


def _seed_from_fragments(chains: _ChainPair) -> Float32Array:
    """Fit evenly spaced fragments of the moving chain onto the most similar fragments of the fixed chain."""
    size = min(_FRAGMENT_LENGTH, chains.length)
    moving, fixed = (
        np.lib.stride_tricks.sliding_window_view(points, size, axis=0).mT for points in (chains.moving, chains.fixed)
    )
    moving = moving[np.linspace(0, len(moving) - 1, 2 * _FRAGMENTS_PER_CHAIN).astype(int)]
    moving_distances, fixed_distances = (
        np.linalg.norm(fragments[:, ::4, None] - fragments[:, None, ::4], axis=3) for fragments in (moving, fixed)
    )
    deviations = ((moving_distances[:, None] - fixed_distances) ** 2).sum(axis=(2, 3))
    regions = np.array_split(np.arange(len(fixed)), min(_FRAGMENTS_PER_CHAIN, len(fixed)))
    nearest = np.column_stack([region[deviations[:, region].argmin(axis=1)] for region in regions])
    return _fit_kabsch(moving[:, None], fixed[nearest], np.ones(size, np.float32)).reshape(-1, 4, 3)


def _fit_kabsch(moving: Float32Array, fixed: Float32Array, weights: Float32Array) -> Float32Array:
    """Compute least-squares transforms (Kabsch). Unlike Biotite's, this is weighted and batched over leading axes."""
    normalised_weights = (weights / weights.sum(axis=-1, keepdims=True))[..., None, :]
    moving_centre, fixed_centre = normalised_weights @ moving, normalised_weights @ fixed
    left, _, right = np.linalg.svd((moving.mT * normalised_weights) @ fixed - moving_centre.mT * fixed_centre)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]  # excludes reflections
    rotation = left @ right
    return np.concatenate([rotation, fixed_centre - moving_centre @ rotation], axis=-2)


def _refit_weighted(
    moving: Float32Array, fixed: Float32Array, transform: Float32Array, scale: float, mask: Float32Array | float = 1.0
) -> Float32Array:
    """Refit with each pair weighted by its squared TM-score term, which cannot decrease the TM-score."""
    for _ in range(2):
        transform = _fit_kabsch(
            moving, fixed, mask * _compute_tm_terms(_compute_squared_distances(moving, fixed, transform), scale) ** 2
        )
    return transform


def _apply_transform(points: Float32Array, transform: Float32Array) -> Float32Array:
    return points @ transform[..., :3, :] + transform[..., 3:, :]


def _compute_squared_distances(moving: Float32Array, fixed: Float32Array, transform: Float32Array) -> Float32Array:
    differences = _apply_transform(moving, transform) - fixed
    return np.asarray(np.einsum("...i,...i", differences, differences))


def _compute_tm_terms(squared_distances: Float32Array, scale: float) -> Float32Array:
    return scale**2 / (scale**2 + squared_distances)


@cache
def _load_3di_matrix() -> Float32Array:
    return np.asarray(SubstitutionMatrix.std_3di_matrix().score_matrix(), np.float32)
