"""MCL with the usual settings for protein hits."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import domsieve


def write_edges(hits: Path, path: Path) -> None:
    """Write the hits with E <= 1e-5 in MCL's ABC format, weighted by -log10 E, capped at 200."""
    rows = domsieve.read_hits(hits, fields=["evalue"]).to_arrow()
    evalues = rows["evalue"].to_numpy()
    edges = {side: rows[side].cast(pa.string()) for side in ("query", "target")}
    edges["weight"] = -np.log10(np.maximum(evalues, 1e-200)).round(3)
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    csv.write_csv(pa.table(edges).filter(evalues <= 1e-5), path, options)


def build_mcl_command(edges: Path, out: Path, threads: int) -> list[str]:
    return ["mcl", str(edges), "--abc", "-I", "1.5", "-te", str(threads), "-q", "x", "-V", "all", "-o", str(out)]
