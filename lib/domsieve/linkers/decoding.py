"""The numba kernel of the two-state hidden Markov model."""

import numpy as np
from numba import njit

from domsieve.util.typing import Float32Array, IndexArray


@njit(cache=True, nogil=True)
def run_forward_backward(
    evidence: Float32Array, offsets: IndexArray, enter: float, leave: float, begin: float, uniforms: Float32Array
) -> Float32Array:
    """Return each residue's posterior probability of state 1, or sample a path of 0 and 1 if `uniforms` is non-empty.

    `evidence` is the emission likelihood of state 1, divided by the sum of both states' likelihoods.
    """
    posteriors = np.empty(len(evidence), np.float32)
    for protein in range(len(offsets) - 1):
        first, stop = offsets[protein], offsets[protein + 1]
        predicted = begin
        for index in range(first, stop):
            filtered = float(evidence[index])
            if 0 < filtered < 1:  # in training, most states are known
                joint = predicted * evidence[index]
                filtered = joint / (joint + (1 - predicted) * (1 - evidence[index]))
            posteriors[index] = filtered
            predicted = filtered * (1 - leave) + (1 - filtered) * enter
        for index in range(stop - 1, first - 1, -1):
            posterior = float(posteriors[index])
            if index + 1 < stop and 0 < posterior < 1:
                stays, leaves = posterior * (1 - leave), posterior * leave
                predicted, following = stays + (1 - posterior) * enter, posteriors[index + 1]
                posterior = following * stays / predicted + (1 - following) * leaves / (1 - predicted)
            if len(uniforms):
                posterior = 1.0 if uniforms[index] < posterior else 0.0
            posteriors[index] = posterior
    return posteriors
