"""Random alignments, and brute-force implementations of the ARCS paper's formulas."""

import re
from collections import Counter
from math import log2

import numpy as np
from hypothesis import strategies as st

from domsieve import Alignment, read_alignments
from tests.helpers import TEST_DATA

MOTIFS = TEST_DATA / "motifs"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


@st.composite
def draw_aligned_rows(draw, letters="DEFKLW--X", max_rows=12, max_columns=30):
    width = draw(st.integers(1, max_columns))
    rows = draw(st.lists(st.text(letters, min_size=width, max_size=width), min_size=1, max_size=max_rows))
    return [*rows, "W" * width]


def make_random_rows(seed, depth, width, gaps=0.1):
    """Return rows whose columns range from invariant to random."""
    rng, letters = np.random.default_rng(seed), list(AMINO_ACIDS)
    changed = rng.random((depth, width)) < rng.uniform(0, 1, width) ** 2
    cells = np.where(changed, rng.choice(letters, (depth, width)), rng.choice(letters, width))
    return ["".join(row) for row in np.where(rng.random((depth, width)) < gaps * rng.random(width), "-", cells)]


def make_planted_alignment(seed, depth=15, width=120, motif="CWHDGKC", start=60):
    """Return unrelated rows that share `motif` from the 1-based column `start`."""
    cells = np.random.default_rng(seed).choice(list(AMINO_ACIDS), (depth, width))
    cells[:, start - 1 : start - 1 + len(motif)] = list(motif)
    return Alignment.from_sequences(["".join(row) for row in cells], "planted")


def read_test_families():
    return read_alignments(MOTIFS / "families.sto")


def get_rows(alignment):
    return {name: alignment.get_row(row) for row, name in enumerate(alignment.identifiers)}


def compute_naive_entropy(items):
    return -sum(count / len(items) * log2(count / len(items)) for count in Counter(items).values())


def compute_naive_scores(rows, neighbourhood, gaps):
    """Return LOGOS and ARCS."""
    columns, n = list(zip(*rows, strict=True)), len(rows)
    logos = [log2(min(len(set("".join(rows))), n)) - compute_naive_entropy(column) for column in columns]
    if gaps == "discount":
        logos = [value * sum(x not in "-X" for x in column) / n for value, column in zip(logos, columns, strict=True)]

    def compute_dependency(source, target):
        joint = compute_naive_entropy(list(zip(columns[source], columns[target], strict=True)))
        return 1 - (joint - compute_naive_entropy(columns[source])) / log2(n)

    indices = range(len(columns))
    return logos, [
        sum(compute_dependency(j, i) * logos[j] for j in indices if abs(j - i) <= neighbourhood // 2) for i in indices
    ]


def compile_pattern(pattern):
    """Translate a PROSITE pattern to a regular expression by text substitution."""
    return re.compile(pattern.translate(str.maketrans({"-": "", "x": ".", "(": "{", ")": "}"})))
