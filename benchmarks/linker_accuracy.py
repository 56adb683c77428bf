"""Accuracy of the sequence-only methods of `linkers` on proteins that its network has not seen.

    python -m benchmarks.linker_accuracy GENOMES [HITS]...

The arguments are those of scripts/training/linkers.py, with diamond.tsv.gz beside the yeast proteome. Without HITS, the
prokaryotes are left out. Nothing was tuned on the held-back families or on yeast.
"""

from pathlib import Path

import click
import numpy as np

import domsieve
from domsieve.defaults import MIN_PIECE_LENGTH
from domsieve.linkers.domains import DOMAIN, LINKER
from domsieve.linkers.models import ThresholdCurve
from scripts.training.linkers import (
    get_families,
    get_held_out_families,
    read_human,
    read_prokaryotes,
    read_yeast,
    select_with_linkers,
    select_without_families,
)

RESAMPLES = 200
TOLERANCE = 10
"""A cut is right if it is at most this far from a stretch between two domains."""


def compute_curve(scores, domains, protein_indices):
    indices = domains.labelled.residues.get_indices(protein_indices)
    return ThresholdCurve.from_scores(scores[indices], domains.labelled.states[indices])


def bootstrap_auc_interval(scores, domains, protein_indices):
    """Return the 95% interval of the AUC, resampling proteins."""
    rng = np.random.default_rng(0)
    aucs = [
        compute_curve(scores, domains, rng.choice(protein_indices, len(protein_indices))).auc for _ in range(RESAMPLES)
    ]
    return "{:.2f} to {:.2f}".format(*np.quantile(aucs, [0.025, 0.975]))


def compute_mean_protein_auc(scores, domains, protein_indices):
    """Return the mean per-protein AUC, which is independent of protein length."""
    return np.mean(
        [
            compute_curve(scores, domains, np.array([protein_index])).auc
            for protein_index in select_with_linkers(domains, protein_indices)
        ]
    )


def report_residues(title, domains, protein_indices, predictions):
    fraction = compute_curve(predictions["network"].probabilities, domains, protein_indices).linker_fraction
    print(f"\n{title}: {len(protein_indices):,} proteins; {fraction:.1%} of labelled residues are linker\n")
    print("| | AUC | 95% interval | AUC within a protein | break-even | sensitivity, precision by default |")
    print("| --- " * 6 + "|")
    indices = domains.labelled.residues.get_indices(protein_indices)
    for name, result in predictions.items():
        scores, states = result.probabilities, domains.labelled.states[indices]
        curve, is_called = compute_curve(scores, domains, protein_indices), scores[indices] >= result.threshold
        right, wrong = (np.sum(is_called & (states == state)) for state in (LINKER, DOMAIN))
        spread = (
            bootstrap_auc_interval(scores, domains, protein_indices)
            if name == "network" and len(protein_indices) < 1000
            else ""
        )
        print(
            f"| {name} | {curve.auc:.3f} | {spread} | {compute_mean_protein_auc(scores, domains, protein_indices):.3f} "
            f"| {curve.break_even:.1%} | {right / curve.linker[-1]:.1%}, {right / (right + wrong):.1%} |"
        )


def report_cuts(title, domains, protein_indices, result):
    """Compare cuts at predicted linkers with random cuts in the same proteins."""
    table = domsieve.cut_proteins(linkers=result).table
    table["protein_index"] = (table["start"] == 1).cumsum() - 1
    cuts = table[(table["start"] > 1) & table["protein_index"].isin(protein_indices)]
    residues, rows = domains.labelled.residues, domains.rows[domains.rows["protein_index"].isin(protein_indices)]
    gaps = rows.assign(next=rows.groupby("protein_index")["start"].shift(-1)).dropna()
    is_near, is_deep = np.zeros((2, len(residues.codes)), bool)
    for protein_index, end, start in gaps[["protein_index", "end", "next"]].to_numpy(int):
        is_near[residues.get_slice(protein_index)][max(end - TOLERANCE, 0) : start + TOLERANCE] = True
    for protein_index, start, end in rows[["protein_index", "start", "end"]].to_numpy():
        is_deep[residues.get_slice(protein_index)][start + TOLERANCE : max(end - TOLERANCE, 0)] = True
    margin = MIN_PIECE_LENGTH
    random_positions = np.random.default_rng(0).integers(margin, residues.lengths[cuts["protein_index"]] - margin + 1)
    single = rows["protein_index"].drop_duplicates(keep=False)
    print(f"\n{title}: {len(cuts):,} cuts in {len(protein_indices):,} proteins with a domain; ", end="")
    print(f"{single.isin(cuts['protein_index']).mean():.0%} of those with one domain are cut")
    for name, positions in {"predicted": cuts["start"].to_numpy() - 1, "random": random_positions}.items():
        indices = residues.offsets[cuts["protein_index"]] + positions
        print(f"  {name}: {is_near[indices].mean():.0%} between domains, {is_deep[indices].mean():.0%} deep inside one")


def predict_with_all_methods(proteins):
    return {method: domsieve.predict_linkers(proteins, method=method) for method in ("network", "hmm", "index")}


def report_families(yeast, hits, baseline):
    """Report the gain from yeast's paralogue alignments, with the defaults of `cluster` and `align`."""
    families = domsieve.cluster_proteins(domsieve.read_hits(hits), yeast.proteins)
    linked = np.array(yeast.proteins.names)[select_with_linkers(yeast, np.arange(len(yeast.proteins)))]
    clusters = families.clusters
    clusters = clusters[clusters["cluster"].isin(clusters.loc[clusters["protein"].isin(linked), "cluster"])]
    alignments = domsieve.align_families(yeast.proteins, domsieve.Clustering.from_frame(clusters))
    aligned = [name for alignment in alignments for name in alignment.identifiers]
    protein_indices = select_with_linkers(yeast, np.flatnonzero(np.isin(yeast.proteins.names, aligned)))
    with_alignments = domsieve.predict_linkers(yeast.proteins, method="network", alignments=alignments)
    report_residues(
        "Yeast, with a paralogue", yeast, protein_indices, {"network": baseline, "with alignments": with_alignments}
    )


@click.command(help=__doc__)
@click.argument("genomes", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("hits", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(genomes, hits):
    human, split = read_human(genomes)
    result = predict_with_all_methods(human.proteins)
    report_residues("Human, no family shared", human, select_with_linkers(human, split.test), result)
    report_residues("The same, with proteins that have no linker", human, split.test, result)
    report_cuts("Human, no family shared", human, split.test, result["network"])

    yeast, seen = read_yeast(genomes), get_families(human, split.seen)
    annotated, unshared = yeast.rows["protein_index"].unique(), select_without_families(yeast, seen)
    result = predict_with_all_methods(yeast.proteins)
    report_residues("Yeast, no family shared", yeast, select_with_linkers(yeast, unshared), result)
    report_residues("Yeast, all", yeast, select_with_linkers(yeast, annotated), result)
    report_residues("The same, with proteins that have no linker", yeast, annotated, result)
    report_cuts("Yeast, all", yeast, annotated, result["network"])
    report_families(yeast, genomes / "clustering/yeast/diamond.tsv.gz", result["network"])

    if hits:
        prokaryotes = read_prokaryotes(genomes, hits)
        seen |= get_families(
            prokaryotes, select_without_families(prokaryotes, get_held_out_families(human, split, yeast))
        )
        # Thirty genomes have the same proteins many times over.
        unshared = np.intersect1d(select_without_families(prokaryotes, seen), prokaryotes.representatives)
        report_residues(
            "Prokaryotes, no family shared", prokaryotes, unshared, predict_with_all_methods(prokaryotes.proteins)
        )


if __name__ == "__main__":
    main()
