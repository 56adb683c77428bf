"""Accuracy of the domain boundaries that `linkers` calls by default, on data that its weights were not fitted to.

\b
    domsieve assign DATA/scop/homstrad/masters.fa.gz --profiles Pfam.h3m --out pfam
    python -m benchmarks.boundary_accuracy DATA CATH CACHE pfam/assignments.tsv

scripts/training/chains.py describes CATH and CACHE, and scripts/training/linkers.py describes Pfam.h3m.
"""

from itertools import pairwise
from pathlib import Path

import click
import numpy as np

import domsieve
from domsieve.defaults import BOUNDARY_TOLERANCE
from domsieve.linkers.structural import find_label_changes
from scripts.training.boundaries import label_boundaries
from scripts.training.chains import REFERENCES, load_chains
from scripts.training.linkers import read_yeast

PROBABILITY_BINS = (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.01)
DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


def count_matches(summits, true_boundaries):
    """Count the summits within tolerance of a true boundary, using each boundary once."""
    remaining = list(true_boundaries)
    for summit in summits:
        distances = [max(before + 1 - summit, summit - after, 0) for before, after in remaining]
        if distances and min(distances) <= BOUNDARY_TOLERANCE:
            remaining.pop(np.argmin(distances))
    return len(true_boundaries) - len(remaining)


def report_chains(title, chains, linkers):
    summits = linkers.linkers.groupby("protein")["summit"].agg(list)
    for reference in REFERENCES:
        pairs = [
            (summits.get(structure.name, []), find_label_changes(labels[reference]))
            for structure, labels in chains
            if reference in labels
        ]
        matches = sum(count_matches(*pair) for pair in pairs)
        calls, boundaries = (sum(len(pair[side]) for pair in pairs) for side in (0, 1))
        control_calls = [len(called) for called, expected in pairs if not expected]
        print(
            f"| {title} | {reference} | {len(pairs) - len(control_calls)}, {len(control_calls)} | {calls} "
            f"| {matches / calls:.0%} | {matches / (calls - sum(control_calls)):.0%} | {matches / boundaries:.0%} "
            f"| {np.mean(np.array(control_calls) > 0):.0%} |"
        )


def report_proteome(domains, hits):
    residues, (is_near, is_annotated) = domains.labelled.residues, label_boundaries(domains)
    result = domsieve.predict_linkers(domains.proteins, hits=hits)
    print(f"\nYeast: {is_near[is_annotated].mean():.0%} of the residues of proteins with a domain are near a boundary")
    for title, linkers in {
        "homologues": result,
        "network": domsieve.predict_linkers(domains.proteins, method="network"),
    }.items():
        indices = residues.offsets[linkers.segments["protein_index"]] + linkers.segments["summit"].to_numpy()
        indices = indices[is_annotated[indices.clip(max=len(is_annotated) - 1)]]
        is_called = np.isin(np.arange(len(is_near)), indices)
        recall = np.mean(
            [is_called[start:stop].any() for start, stop in zip(*residues.find_runs(is_near), strict=True)]
        )
        print(f"{title}: {len(indices):,} calls, precision {is_near[indices].mean():.0%}, recall {recall:.1%}")
    print("\n| probability | residues | mean probability | near a boundary |\n" + "| --- " * 4 + "|")
    for low, high in pairwise(PROBABILITY_BINS):
        mask = is_annotated & (result.probabilities >= low) & (result.probabilities < high)
        print(f"| from {low} | {mask.sum():,} | {result.probabilities[mask].mean():.2f} | {is_near[mask].mean():.2f} |")


@click.command(help=__doc__)
@click.argument("data", type=DIRECTORY)
@click.argument("cath", type=DIRECTORY)
@click.argument("cache", type=DIRECTORY)
@click.argument("assignments", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(data, cath, cache, assignments):
    chains = load_chains(data / "scop", cath, cache, is_test=True)
    structures = domsieve.parse_domains(domsieve.Structures([chain.structure for chain in chains]))
    proteins = structures.proteins
    domains = domsieve.locate_domains(proteins, domsieve.read_assignments(assignments))
    print(
        "| evidence | reference | multidomain chains, controls | calls | precision | without controls | recall ", end=""
    )
    print("| controls cut |\n" + "| --- " * 8 + "|")
    report_chains("structure", chains, domsieve.predict_linkers(proteins, structures=structures))
    report_chains(
        "structure, threshold 0", chains, domsieve.predict_linkers(proteins, structures=structures, threshold=0)
    )
    report_chains("Pfam domains", chains, domsieve.predict_linkers(proteins, domains=domains))
    report_chains("network", chains, domsieve.predict_linkers(proteins, method="network"))
    hits = domsieve.read_hits(data / "genomes/clustering/yeast/diamond.tsv.gz")
    report_proteome(read_yeast(data / "genomes"), hits)


if __name__ == "__main__":
    main()
