"""Simulate a search and its gold standard, as input for timing `rocn`."""

from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pyarrow import csv


def write_search(
    directory: Path, domain_count: int, targets_per_query: int, form: Literal["blast", "short", "tied"], seed: int
) -> None:
    """Write truth.tsv, with Zipf-distributed superfamily sizes, and hits.tsv, which includes self hits."""
    rng = np.random.default_rng(seed)
    superfamily = np.repeat(
        np.arange(domain_count), np.minimum(rng.zipf(1.7, domain_count), min(250, domain_count // 10))
    )[:domain_count]
    names = pa.array([f"d{number:06}" for number in rng.permutation(domain_count)])
    classes = (f"a.{label // 2}.{label}.{rng.integers(3)}" for label in superfamily)
    lines = (f"{name}\t{label}\n" for name, label in zip(names.to_pylist(), classes, strict=True))
    (directory / "truth.tsv").write_text("".join(lines))

    evalues = pa.array([f"{10 ** (4 - step / 100):.3g}" for step in range(20_000)])
    with (directory / "hits.tsv").open("wb") as file:
        for query in range(domain_count):
            is_related = superfamily == superfamily[query]
            strength = rng.exponential(0.45, domain_count) + is_related * rng.gamma(0.7, 8, domain_count)
            target = np.argsort(-strength)[:targets_per_query]
            strength = np.full(len(target), 9.0) if form == "tied" else strength[target]
            columns = {"query": names.take(np.full(len(target), query)), "target": names.take(target)}
            if form == "blast":
                columns["identity"] = rng.uniform(15, 60, len(target)).round(1)
                for name, value in zip("LMGQRST", (90, 50, 2, 1, 90, 3, 92), strict=True):
                    columns[name] = value + rng.integers(9, size=len(target))
            columns["evalue"] = evalues.take(np.minimum(100 * strength, len(evalues) - 1).astype(int))
            columns["score"] = (10 + 3.3 * strength).round(1)
            has_header = query == 0 and form != "blast"
            options = csv.WriteOptions(include_header=has_header, delimiter="\t", quoting_style="none")
            csv.write_csv(pa.table(columns), file, options)
