"""Errors of gene trees and of reciprocal best hits on simulated families: `python -m benchmarks.orthologs_accuracy`."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count, islice

import click
import numpy as np

import domsieve
from scripts.test_data.simulate_families import Setting, simulate

DEFAULT = Setting()
REPORTED = {
    "usual": DEFAULT,
    "no fragments, even rates": replace(DEFAULT, fragments=0, rate_spread=0),
    "30% fragments": replace(DEFAULT, fragments=0.3),
    "rates vary twice as much": replace(DEFAULT, rate_spread=0.6),
    "few duplications and losses (0.1)": replace(DEFAULT, duplications=0.1, losses=0.1),
    "many of both (1.0)": replace(DEFAULT, duplications=1, losses=1),
    "losses three times the duplications (0.9, 0.3)": replace(DEFAULT, duplications=0.3, losses=0.9),
    "close species (0.1)": replace(DEFAULT, depth=0.1),
    "distant species (1.0)": replace(DEFAULT, depth=1),
    "short proteins (120)": replace(DEFAULT, length=120),
    "4 species": replace(DEFAULT, species=4),
    "24 species": replace(DEFAULT, species=24),
    "very close species (0.02), few duplications (0.1)": replace(DEFAULT, depth=0.02, duplications=0.1, losses=0.1),
}
LARGE = {
    "50 species, 2 duplications a gene": replace(DEFAULT, species=50, duplications=2, indels=0.005),
    "150 species, 0.6 duplications a gene": replace(DEFAULT, species=150, duplications=0.6, indels=0.005),
}
LARGE_SIZES = range(150, 801)
# The method's constants were chosen on these, with 250 families each and the seeds 100 to 105; those that
# matter in large families also on lone families of other settings than `LARGE`, with seeds from 1000.
TUNING = {
    "a": Setting(10, 0.4, 0.3, 0.3, 250, 0.15, 0.35, 0.8),
    "b": Setting(6, 0.3, 0.6, 0.5, 200, 0.05, 0.2, 2),
    "c": Setting(16, 0.7, 0.5, 0.6, 220, 0.2, 0.45, 0.7),
    "d": Setting(9, 0.15, 0.15, 0.1, 180, 0, 0.25, 1.5),
    "e": Setting(5, 0.6, 0.35, 0.35, 280, 0, 0.15, 3, 0.005),
    "f": Setting(7, 0.25, 0.2, 0.25, 150, 0.25, 0.5, 1.2),
}
HEADINGS = ("setting", "true pairs", "best hits: false + missed", "trees: false + missed", "ratio")
VARIANTS = ("with species tree", "each family alone", "not rearranged", "after `cluster`")
LARGE_HEADINGS = ("setting", "trees", "with species tree", "not rearranged")


def get_ortholog_pairs(result: domsieve.Orthologs) -> set[frozenset[str]]:
    pairs = result.pairs[result.pairs["relation"] == "ortholog"]
    return set(map(frozenset, zip(pairs["protein_a"], pairs["protein_b"], strict=True)))


def measure_setting(setting: Setting, families: int, seed: int) -> list[str]:
    simulation = simulate(setting, families, seed)
    truth, species = simulation.orthologs, domsieve.Species.from_proteins(simulation.proteins)
    hits = domsieve.search_proteins(simulation.proteins, engine="diamond", sensitivity="sensitive")
    aligned = domsieve.align_families(simulation.proteins, simulation.clustering)
    clustered = domsieve.align_families(
        simulation.proteins, domsieve.cluster_proteins(hits, simulation.proteins).clustering
    )
    best, trees = (
        get_ortholog_pairs(domsieve.reciprocal_best_hits(hits)),
        get_ortholog_pairs(domsieve.orthologs_from_alignments(aligned)),
    )
    multi_species = [alignment for alignment in aligned if len({genome for _, genome in alignment.origins}) > 1]
    variants = [
        get_ortholog_pairs(domsieve.orthologs_from_alignments(aligned, species_tree=simulation.species_tree)),
        set().union(
            *(get_ortholog_pairs(domsieve.orthologs_from_alignments(alignment)) for alignment in multi_species)
        ),
        get_ortholog_pairs(domsieve.orthologs_from_alignments(aligned, rearrange=False)),
        get_ortholog_pairs(domsieve.orthologs_from_alignments(clustered, species)),
    ]
    return [
        f"{len(truth):,}",
        *(f"{len(pairs - truth):,} + {len(truth - pairs):,}" for pairs in (best, trees)),
        *(f"{len(pairs ^ truth) / len(best ^ truth):.2f}" for pairs in (trees, *variants)),
    ]


def measure_large_families(setting: Setting, families: int, seed: int) -> list[str]:
    """Analyse each family alone, and report its errors as a percentage of its true pairs."""
    simulations = (simulate(setting, 1, item) for item in count(seed * 10**6))
    errors = []
    for simulation in islice(
        (simulation for simulation in simulations if len(simulation.proteins) in LARGE_SIZES), families
    ):
        aligned, truth = domsieve.align_families(simulation.proteins, simulation.clustering), simulation.orthologs
        results = (
            domsieve.orthologs_from_alignments(aligned, paralogs=False, **settings)
            for settings in ({}, {"species_tree": simulation.species_tree}, {"rearrange": False})
        )
        errors.append([100 * len(get_ortholog_pairs(item) ^ truth) / len(truth) for item in results])
    return [f"{np.median(column):.1f} ({np.mean(column):.1f})" for column in np.transpose(errors)]


def print_table(headings: tuple[str, ...], rows: Iterable[list[str]]) -> None:
    for cells in chain([headings, ["---"] * len(headings)], rows):
        print("|", " | ".join(cells), "|", flush=True)


@click.command()
@click.option("--families", default=200, help="For each setting.")
@click.option("--seed", default=11, help="Of the first setting; the others follow.")
@click.option("--tuning", is_flag=True, help="Run the settings that the method was tuned on.")
@click.option("--large", is_flag=True, help="Run lone families of 150 to 800 proteins, a fifth as many.")
def main(families: int, seed: int, tuning: bool, large: bool) -> None:
    settings = enumerate((LARGE if large else TUNING if tuning else REPORTED).items(), seed)
    if large:
        print_table(
            LARGE_HEADINGS,
            (
                [name, *measure_large_families(setting, families // 5, setting_seed)]
                for setting_seed, (name, setting) in settings
            ),
        )
    else:
        print_table(
            HEADINGS + VARIANTS,
            ([name, *measure_setting(setting, families, setting_seed)] for setting_seed, (name, setting) in settings),
        )


if __name__ == "__main__":
    main()
