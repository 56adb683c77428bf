"""Gene families that evolve along a species tree by duplication and loss, with their true orthologues."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from Bio.Align import substitution_matrices
from numpy.random import Generator
from numpy.typing import NDArray

import domsieve

type Array = NDArray[Any]

RESIDUES = "ARNDCQEGHILKMFPSTWYV"
# Approximate amino acid frequencies, in percent.
FREQUENCIES = np.array([8, 5, 4, 5.5, 1.5, 4, 6.5, 7, 2, 6, 9.5, 6, 2.5, 4, 4.5, 6.5, 5.5, 1, 3, 7])
FREQUENCIES = FREQUENCIES / FREQUENCIES.sum()
REGION_LENGTH = 40


@dataclass(frozen=True)
class Setting:
    species: int = 12
    depth: float = 0.5
    """Substitutions per site from the root to a species."""
    duplications: float = 0.4
    """Events per gene, from the root to a species."""
    losses: float = 0.4
    length: int = 300
    fragments: float = 0.1
    """The fraction of proteins that are cut to between a quarter and 70% of their length."""
    rate_spread: float = 0.3
    """The standard deviation of a gene branch's log rate. A species branch has half of it besides."""
    site_shape: float = 1.0
    indels: float = 0.02
    """Events per substitution."""
    split_genes: float = 0.0
    """The fraction of genes that are annotated as two proteins."""


@dataclass(frozen=True)
class Simulation:
    species_tree: domsieve.Tree
    proteins: domsieve.Proteins
    clustering: domsieve.Clustering
    orthologs: set[frozenset[str]]


def simulate(setting: Setting, families: int, seed: int) -> Simulation:
    rng = np.random.default_rng(seed)
    species_tree = _simulate_species_tree(setting.species, rng)
    speeds = rng.lognormal(0, setting.rate_spread / 2, len(species_tree))
    rows, orthologs = [], set()
    for number in range(families):
        family = _FamilySimulator(f"f{number}", setting, species_tree, speeds, rng)
        if len(family.rows) > 1:
            rows += family.rows
            orthologs |= family.orthologs
    table = pd.DataFrame(rows, columns=["protein", "genome", "cluster", "sequence"])
    proteins = domsieve.Proteins.from_arrow(pa.Table.from_pandas(table.assign(gene=None)))
    return Simulation(species_tree, proteins, domsieve.Clustering.from_frame(table), orthologs)


def _simulate_species_tree(count: int, rng: Generator) -> domsieve.Tree:
    """Simulate a pure-birth tree of depth 1."""
    parents, ages, unjoined, age = [-1] * count, [0.0] * count, list(range(count)), 0.0
    while len(unjoined) > 1:
        age += rng.exponential(1 / len(unjoined))
        rng.shuffle(unjoined)
        parents[unjoined.pop()] = parents[unjoined.pop()] = len(parents)
        unjoined.append(len(parents))
        parents.append(-1)
        ages.append(age)
    lengths = (np.array(ages)[parents] - ages) / age
    return domsieve.Tree.from_parents(parents, lengths, [f"s{n:02}" for n in range(count)] + [""] * (count - 1))


def _compute_jump_chain() -> tuple[Array, float]:
    """Return the cumulative transition probabilities of the uniformised chain, and its jumps per substitution.

    The rates come from Gonnet's matrix, scaled to a short distance, so they are independent of the BLOSUM62 under test.
    """
    odds = substitution_matrices.load("GONNET1992")  # type: ignore[no-untyped-call]
    rates = np.array([[10 ** (0.2 * odds[a, b]) * (a != b) for b in RESIDUES] for a in RESIDUES]) * FREQUENCIES
    rates /= FREQUENCIES @ rates.sum(axis=1)
    max_rate = rates.sum(axis=1).max()
    return (np.eye(20) + (rates - np.diag(rates.sum(axis=1))) / max_rate).cumsum(axis=1), max_rate


_CUMULATIVE_JUMP_PROBABILITIES, _JUMPS_PER_SUBSTITUTION = _compute_jump_chain()


class _FamilySimulator:
    def __init__(self, name: str, setting: Setting, species_tree: domsieve.Tree, speeds: Array, rng: Generator) -> None:
        self.name, self.setting, self.tree, self.rng = name, setting, species_tree, rng
        self.speeds = speeds * setting.depth * rng.lognormal(0, 0.4)
        self.rows: list[tuple[str, str, str, str]] = []
        self.orthologs: set[frozenset[str]] = set()
        length = max(int(setting.length * rng.lognormal(0, 0.3)), 60)
        regions = np.repeat(rng.gamma(4, 1 / 4, length // REGION_LENGTH + 1), REGION_LENGTH)[:length]
        rates = regions * rng.gamma(setting.site_shape, 1 / setting.site_shape, length)
        # Some time passes before the first speciation, so that a family may begin with a duplication.
        self._evolve(0, 0.3, rng.choice(20, length, p=FREQUENCIES), rates)

    def _evolve(self, node: int, time: float, residues: Array, rates: Array) -> list[str]:
        """Evolve a gene from `time` above a species-tree node, and return the names of its extant proteins."""
        setting, rng = self.setting, self.rng
        turnover = setting.duplications + setting.losses
        waiting_time = rng.exponential(1 / turnover)
        distance = min(waiting_time, time) * self.speeds[node] * rng.lognormal(0, setting.rate_spread)
        residues, rates = self._mutate(residues, rates, distance)
        if waiting_time < time:
            copies = 2 if rng.random() < setting.duplications / turnover else 0
            return [name for _ in range(copies) for name in self._evolve(node, time - waiting_time, residues, rates)]
        if not self.tree.child_counts[node]:
            return self._add_gene(self.tree.names[node], residues)
        children = np.flatnonzero(self.tree.parents == node).tolist()
        left, right = (self._evolve(child, self.tree.lengths[child], residues, rates) for child in children)
        self.orthologs |= set(map(frozenset, product(left, right)))
        return left + right

    def _mutate(self, residues: Array, rates: Array, distance: float) -> tuple[Array, Array]:
        rng, residues = self.rng, residues.copy()
        events = rng.poisson(_JUMPS_PER_SUBSTITUTION * distance * rates)
        for jump in range(events.max()):
            sites = np.flatnonzero(events > jump)
            residues[sites] = (_CUMULATIVE_JUMP_PROBABILITIES[residues[sites], :-1] < rng.random((len(sites), 1))).sum(
                axis=1
            )
        for _ in range(rng.poisson(self.setting.indels * distance * len(residues))):
            site, size = rng.integers(len(residues)), rng.geometric(0.3)
            if rng.random() < 0.5 and len(residues) > 50 + size:
                residues, rates = (np.delete(values, slice(site, site + size)) for values in (residues, rates))
            else:
                residues = np.insert(residues, site, rng.choice(20, size, p=FREQUENCIES))
                rates = np.insert(rates, site, np.full(size, 1.5))
        return residues, rates

    def _add_gene(self, species: str, residues: Array) -> list[str]:
        parts = [residues]
        if self.setting.split_genes and self.rng.random() < self.setting.split_genes:
            parts = np.split(residues, [int(len(residues) * self.rng.uniform(0.3, 0.7))])
        return [self._add_protein(species, part) for part in parts]

    def _add_protein(self, species: str, residues: Array) -> str:
        if self.rng.random() < self.setting.fragments:
            fragment_length = int(len(residues) * self.rng.uniform(0.25, 0.7))
            residues = residues[self.rng.integers(len(residues) - fragment_length + 1) :][:fragment_length]
        # The order of the names must not reveal the tree.
        name = f"{self.name}_{self.rng.integers(16**10):010x}"
        self.rows.append((name, species, self.name, "".join(RESIDUES[code] for code in residues)))
        return name
