"""The peer of `domsieve tree`: pandas, BLAS and scikit-bio. Arguments: a count matrix, and the tree to write."""

import sys

import numpy as np
import pandas as pd
from skbio import DistanceMatrix
from skbio.tree import nj

counts = pd.read_csv(sys.argv[1], sep="\t", index_col=0)
present = (counts.to_numpy().T > 0).astype(np.float32)
shared = (present @ present.T).astype(np.float64)
sizes = shared.diagonal()
distances = 1 - 2 * shared / (sizes[:, None] + sizes)
nj(DistanceMatrix(distances, list(counts.columns), validate=False)).write(sys.argv[2])
