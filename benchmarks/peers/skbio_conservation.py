"""The peer of `domsieve arcs`: scikit-bio reads aligned protein FASTA files and scores their columns."""

import sys

from skbio import Protein, TabularMSA

for path in sys.argv[1:]:
    TabularMSA.read(path, format="fasta", constructor=Protein).conservation(gap_mode="include", degenerate_mode="nan")
