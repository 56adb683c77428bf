"""Simulation of an all-against-all search, as input for the speed benchmarks of `cluster`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_MAX_FAMILY_SIZE = 500
_CROSS_FAMILY_FRACTION = 0.01
_FAMILIES_PER_BATCH = 100


def _draw_family_sizes(proteins: int, rng: np.random.Generator) -> np.ndarray:
    """Draw sizes that sum to `proteins`, log-uniform from 2 to `_MAX_FAMILY_SIZE`."""
    sizes = np.exp(rng.uniform(np.log(2), np.log(_MAX_FAMILY_SIZE + 1), proteins)).astype(int)
    sizes = sizes[np.cumsum(sizes) <= proteins]
    return np.append(sizes, proteins - sizes.sum())


def write_hits(path: Path, proteins: int, hits: int, chained: int, seed: int) -> None:
    """Write about `hits` rows in BLAST's 12 columns, with both directions and self hits.

    Within a family only the closer pairs have a hit. Strong hits over part of their length join the families of the
    first `chained` proteins into one component, as shared domains do.
    """
    rng = np.random.default_rng(seed)
    sizes = _draw_family_sizes(proteins, rng)
    starts = np.cumsum(sizes) - sizes
    lengths = (np.repeat(rng.integers(150, 900, len(sizes)), sizes) * rng.uniform(0.9, 1.1, proteins)).astype(int)
    names = pc.binary_join_element_wise("P", pa.array(rng.permutation(proteins) + 10**6).cast(pa.string()), "")
    cross_family_hits = _CROSS_FAMILY_FRACTION * hits if chained else 0
    density = (hits - proteins - cross_family_hits) / (sizes * (sizes - 1)).sum()
    with path.open("wb") as file:
        for batch in np.array_split(np.arange(len(sizes)), len(sizes) // _FAMILIES_PER_BATCH + 1):
            pairs = [_simulate_family(starts[family], sizes[family], density, rng) for family in batch]
            a, b, identity = map(np.concatenate, zip(*pairs, strict=True))
            coverage = rng.uniform(0.7, 1, len(a))
            members = np.arange(starts[batch[0]], starts[batch[-1]] + sizes[batch[-1]])
            if len(linked := members[members < chained]):
                count = int(cross_family_hits / 2 * len(linked) / chained)
                a, b = np.append(a, rng.choice(linked, count)), np.append(b, rng.integers(chained, size=count))
                identity = np.append(identity, rng.uniform(25, 60, count))
                coverage = np.append(coverage, rng.uniform(0.2, 0.6, count))
            query, target = np.concatenate([a, b, members]), np.concatenate([b, a, members])
            identity = np.concatenate([identity, identity, np.full(len(members), 100)])
            coverage = np.concatenate([coverage, coverage, np.ones(len(members))])
            table = _build_hit_table(names, lengths, query, target, identity, coverage).take(
                np.argsort(query, kind="stable")
            )
            csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"))


def _simulate_family(start: int, size: int, density: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return (a, b, percent identity) of the closest pairs in a family with subfamilies and per-member divergence."""
    centres = rng.normal(size=(size // 40 + 1, 4))
    points = centres[rng.integers(len(centres), size=size)] + rng.normal(0, 0.6, (size, 4))
    drift = rng.exponential(0.3, size)
    a, b = np.triu_indices(size, 1)
    distance = np.linalg.norm(points[a] - points[b], axis=1) + drift[a] + drift[b]
    closest = np.argsort(distance * rng.uniform(0.7, 1.3, len(a)))[: max(round(density * len(a)), 1)]
    return start + a[closest], start + b[closest], 22 + 75 * np.exp(-0.7 * distance[closest])


def _build_hit_table(
    names: pa.Array,
    lengths: np.ndarray,
    query: np.ndarray,
    target: np.ndarray,
    identity: np.ndarray,
    coverage: np.ndarray,
) -> pa.Table:
    span = (coverage * np.minimum(lengths[query], lengths[target])).astype(int)
    bits = np.maximum(span * (identity - 12) / 44, 48).round(1)
    exponent = np.minimum(bits * np.log10(2) - 9, 310)
    evalue = pc.binary_join_element_wise(
        pa.array((10 ** (np.ceil(exponent) - exponent)).round(2)).cast(pa.string()),
        pa.array(np.ceil(exponent).astype(int)).cast(pa.string()),
        "e-",
    )
    mismatches, ones = (span * (1 - identity / 100)).astype(int), np.ones(len(span), int)
    columns = [names.take(query), names.take(target), identity.round(1), span, mismatches, ones - 1]
    return pa.table([*columns, ones, span, ones, span, evalue, bits], [f"c{index}" for index in range(12)])
