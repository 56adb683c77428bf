"""Compare the rates of `arcs --score rate` with Rate4Site's: correlation, CPU time, and PROSITE's invariant positions.

    python -m benchmarks.rate_accuracy MOTIFS CACHE

MOTIFS is the directory of scripts/training/motif.py. Rate4Site (Debian's rate4site) runs with its defaults, and takes
several minutes; CACHE stores its output and CPU times for later runs.
"""

import re
import resource
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu, spearmanr, wilcoxon

import domsieve
from domsieve.formats.fasta import write_fasta
from domsieve.util.typing import BoolArray, Float64Array
from scripts.training.motif import read_families

MIN_DEPTH = 8
SEED = 1


def sample_families(alignments: domsieve.Alignments, count: int, max_cells: int) -> list[domsieve.Alignment]:
    eligible = [family for family in alignments if family.depth >= MIN_DEPTH and family.codes.size <= max_cells]
    return [eligible[index] for index in np.random.default_rng(SEED).permutation(len(eligible))[:count]]


def run_rate4site(alignment: domsieve.Alignment, cache: Path) -> tuple[Float64Array, float]:
    """Return Rate4Site's rate for each residue of the first sequence, and its CPU seconds."""
    output, timing = (cache.resolve() / f"{alignment.name}.{suffix}" for suffix in ("res", "seconds"))
    if not timing.exists():
        with TemporaryDirectory() as directory:
            rows = [(f"s{row}", alignment.get_row(row)) for row in range(alignment.depth)]
            write_fasta(rows, Path(directory, "input.fasta"))
            start = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            command = ["rate4site", "-s", "input.fasta", "-o", str(output)]
            subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, check=True)
            timing.write_text(f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start}\n")
    rates = re.findall(r"^ *\d+ +[A-Z] +(\S+)", output.read_text(), re.MULTILINE)
    return np.array(rates, float), float(timing.read_text())


def find_invariant_positions(sequence: str, patterns: Sequence[domsieve.Pattern]) -> BoolArray:
    """Mark the residues of `sequence` that match a pattern element with a single amino acid."""
    is_invariant = np.zeros(len(sequence), bool)
    for pattern in patterns:
        elements = pattern.text.rstrip(".").split("-")
        translation = str.maketrans({"x": ".", "(": "{", ")": "}", "{": "[^", "}": "]"})
        if match := re.search("".join(f"({element.translate(translation)})" for element in elements), sequence):
            for group, element in enumerate(elements, start=1):
                is_invariant[slice(*match.span(group))] |= element[0].isupper()
    return is_invariant


def compute_auc(rates: Float64Array, is_invariant: BoolArray) -> float:
    """Return the probability that an invariant position has a lower rate than another position."""
    if not is_invariant.any():
        return np.nan
    statistic = mannwhitneyu(rates[~is_invariant], rates[is_invariant]).statistic
    return float(statistic / is_invariant.sum() / (~is_invariant).sum())


def measure_family(alignment: domsieve.Alignment, patterns: Sequence[domsieve.Pattern], cache: Path) -> pd.Series:
    expected, peer_seconds = run_rate4site(alignment, cache)
    start = time.process_time()
    columns = domsieve.score_columns(alignment, score="rate", first_as_reference=True).columns
    seconds = time.process_time() - start
    is_residue = columns["position"].notna()
    rates = columns["rate"][is_residue].to_numpy()
    jsd = domsieve.score_columns(alignment, score="jsd", neighbourhood=1, smooth=1).columns["score"][is_residue]
    is_invariant = find_invariant_positions(alignment.get_sequence(0)[0], patterns)
    return pd.Series(
        {
            "rate: Spearman": spearmanr(rates, expected).statistic,
            "jsd: Spearman": spearmanr(-jsd, expected).statistic,
            "rate: AUC": compute_auc(rates, is_invariant),
            "Rate4Site: AUC": compute_auc(expected, is_invariant),
            "jsd: AUC": compute_auc(-jsd.to_numpy(), is_invariant),
            "rate: CPU seconds": seconds,
            "Rate4Site: CPU seconds": peer_seconds,
            "CPU ratio": peer_seconds / seconds,
        }
    )


@click.command(help=__doc__)
@click.argument("motif_directory", metavar="MOTIFS", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
@click.option("--families", "family_count", default=50, help="The size of the random sample.")
@click.option("--max-cells", default=5000, help="Maximum sequences times columns, which bounds Rate4Site's time.")
def main(motif_directory: Path, cache: Path, family_count: int, max_cells: int) -> None:
    domsieve.use_threads(1)
    cache.mkdir(exist_ok=True)
    alignments, motifs = read_families(motif_directory)
    rows = []
    for family in sample_families(alignments, family_count, max_cells):
        patterns = [motif.pattern for motif in motifs if motif.alignment == family.name and motif.pattern]
        rows.append(measure_family(family, patterns, cache))
    table = pd.DataFrame(rows)
    print(table.agg(["count", "min", "median", "mean", "sum"]).T.round(4).to_string())
    differences = (table["rate: AUC"] - table["Rate4Site: AUC"]).dropna()
    print(
        f"AUC above Rate4Site's in {(differences > 0).sum()} families and below in {(differences < 0).sum()}; "
        f"Wilcoxon p = {wilcoxon(differences).pvalue:.2g}"
    )


if __name__ == "__main__":
    main()
