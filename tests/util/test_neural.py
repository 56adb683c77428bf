import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from domsieve.util.neural import GaussianWindows

WINDOWS = GaussianWindows(sigmas=(1.5, 10.0, 2.0, 2.0), centres=(0, 0, -7, 5))


@pytest.mark.parametrize("window", range(len(WINDOWS)))
@pytest.mark.parametrize("rows", [1, 30, 97])
def test_compute_means_matches_scipy_gaussian_filter(window, rows):
    values = np.random.default_rng(0).random((rows, 3), np.float32)
    padded = np.pad(values, ((10, 10), (0, 0)))
    theirs = gaussian_filter1d(padded, WINDOWS.sigmas[window], axis=0, mode="constant", truncate=3)
    expected = pytest.approx(theirs[10 + WINDOWS.centres[window] :][:rows], abs=1e-6)
    assert WINDOWS.compute_means(values, slice(window, window + 1)) == expected
    assert np.hsplit(WINDOWS.compute_means(values), len(WINDOWS))[window] == expected
