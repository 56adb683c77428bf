"""Seeded gene content that evolves along a random tree, as input for the speed benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd


def simulate_presence(genomes: int, families: int, seed: int) -> np.ndarray:
    """Simulate gains and losses on a Yule tree, and return the genomes-by-families presence matrix."""
    rng = np.random.default_rng(seed)
    frequency = rng.beta(0.5, 1.1, families)
    rate = rng.gamma(2.0, 0.04, families)
    present = np.empty((genomes, families), bool)
    present[0] = rng.random(families) < frequency
    last_update = np.zeros(genomes)
    now = 0.0

    def advance_lineage(lineage: int) -> None:
        redrawn = rng.random(families) > np.exp(-rate * (now - last_update[lineage]))
        present[lineage, redrawn] = rng.random(redrawn.sum()) < frequency[redrawn]
        last_update[lineage] = now

    for child in range(1, genomes):
        parent = int(rng.integers(child))
        advance_lineage(parent)
        present[child], last_update[child] = present[parent], now
        now += rng.exponential(1 / (child + 1))
    for lineage in range(genomes):
        advance_lineage(lineage)
    return rng.permutation(present)


def make_genome_names(count: int) -> np.ndarray:
    return np.array([f"GCF_{number:09}.1" for number in range(count)])


def make_family_names(count: int) -> np.ndarray:
    return np.array([f"PF{number:05}" for number in range(count)])


def write_matrix(path: Path, genomes: int, families: int, seed: int) -> None:
    """Write a families-by-genomes matrix of copy numbers."""
    present = simulate_presence(genomes, families, seed).T
    copies = present * np.random.default_rng(seed).geometric(0.6, present.shape).astype(np.int16)
    index = pd.Index(make_family_names(families), name="family")
    pd.DataFrame(copies, index, make_genome_names(genomes)).to_csv(path, sep="\t")


def write_assignments(path: Path, rows: int, genomes: int, families: int, seed: int) -> None:
    """Write assignments with 3% false positives, in hmmsearch's order: by genome, then family."""
    rng = np.random.default_rng(seed)
    genome, family = np.nonzero(simulate_presence(genomes, families, seed))
    false_positive_count = rows * 3 // 100
    extra = rng.integers(len(genome), size=max(rows - false_positive_count - len(genome), 0))
    real = np.concatenate([np.arange(len(genome)), extra])
    genome = np.concatenate([genome[real], rng.integers(genomes, size=false_positive_count)])
    family = np.concatenate([family[real], rng.integers(families, size=false_positive_count)])
    strength = np.concatenate([2 + rng.gamma(1.3, 25, len(real)), rng.exponential(0.8, false_positive_count)])
    protein = genome * 10_000 + rng.integers(4_000, size=len(genome))
    start = rng.integers(1, 600, len(genome))
    table = pd.DataFrame(
        {
            "genome": pd.Categorical.from_codes(genome, make_genome_names(genomes)),
            "protein": [f"WP_{number:09}.1" for number in protein],
            "family": pd.Categorical.from_codes(family, make_family_names(families)),
            "evalue": [f"{evalue:.2g}" for evalue in 10.0**-strength],
            "score": (8 + 3.3 * strength).round(1),
            "start": start,
            "end": start + rng.integers(30, 300, len(genome)),
        }
    )
    table.iloc[np.lexsort((family, genome))].to_csv(path, sep="\t", index=False)
