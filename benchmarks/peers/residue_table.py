"""FASTA TABLE THREADS: read a proteome and write a random probability for each residue, with Arrow's own writer."""

import sys

import numpy as np
import pyarrow as pa
from pyarrow import csv

import domsieve

domsieve.use_threads(int(sys.argv[3]))
proteins = domsieve.read_proteins(sys.argv[1])
lengths = proteins.lengths
table = {
    "protein": pa.DictionaryArray.from_arrays(np.arange(len(lengths), dtype=np.int32).repeat(lengths), proteins.names),
    "position": np.arange(1, lengths.sum() + 1) - (lengths.cumsum() - lengths).repeat(lengths),
    "probability": np.random.default_rng(0).random(lengths.sum(), np.float32).round(4),
}
csv.write_csv(pa.table(table), sys.argv[2], csv.WriteOptions(delimiter="\t", quoting_style="none"))
