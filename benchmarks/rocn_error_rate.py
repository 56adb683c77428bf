"""Measure the type I error rate of `rocn`'s tests. Run as `python -m benchmarks.rocn_error_rate`."""

from statistics import NormalDist

import click
import numpy as np
import pyarrow as pa

import domsieve

SCENARIOS = ("independent pairs", "by query", "by query, both directions", "by superfamily, both directions")


def simulate_gold_standard(rng: np.random.Generator, superfamilies: int) -> tuple[domsieve.Classification, np.ndarray]:
    sizes = np.minimum(rng.zipf(1.8, superfamilies), 25)
    group = np.repeat(np.arange(superfamilies), sizes)
    classes = {f"d{protein:05}": f"a.{superfamily}.1.1" for protein, superfamily in enumerate(group)}
    return domsieve.Classification.from_classes(classes, "scop"), group


def simulate_methods(rng: np.random.Generator, group: np.ndarray, scenario: str, advantage: float = 0) -> list:
    """Simulate two searches with shared pair difficulties, and independent noise and per-query errors."""
    protein_count = len(group)
    true = np.argwhere(group[:, None] == group)
    query, target = np.vstack([true, rng.integers(protein_count, size=(8 * protein_count, 2))]).T
    unit = group if "superfamily" in scenario else np.arange(protein_count)
    is_symmetric = "both" in scenario
    is_retained = query < target if is_symmetric else query != target
    query, target = query[is_retained], target[is_retained]
    is_related = group[query] == group[target]
    base_score = (
        3.0 * is_related + rng.normal(0, 0.7, len(query)) + is_related * rng.normal(0, 0.7, protein_count)[group[query]]
    )

    methods = []
    for bonus in (advantage, 0):
        score = base_score + bonus * is_related + rng.normal(0, 0.5, len(query))
        if scenario != "independent pairs":
            inflation, sensitivity = rng.exponential(0.5, protein_count), rng.normal(0, 0.3, protein_count)
            for side in (query, target) if is_symmetric else (query,):
                score += np.where(is_related, sensitivity[unit[side]], inflation[unit[side]]) / (
                    1.4 if is_symmetric else 1
                )
        sides = np.array([query, target], np.int32)
        sides, score = (np.hstack([sides, sides[::-1]]), np.tile(score, 2)) if is_symmetric else (sides, score)
        names = pa.array([f"d{protein:05}" for protein in range(protein_count)])
        methods.append(domsieve.Hits(names, *sides, {"score": score}))
    return methods


def measure_rejection_rates(
    scenario: str, trials: int, seed: int, superfamilies: int, advantage: float = 0
) -> tuple[float, float, float]:
    """Return the fractions of trials in which ROC50's bootstrap, its classical test and the sensitivity reject."""
    rng, verdicts = np.random.default_rng(seed), []
    for _ in range(trials):
        truth, group = simulate_gold_standard(rng, superfamilies)
        methods = dict(zip("ab", simulate_methods(rng, group, scenario, advantage), strict=True))
        row = domsieve.compare_methods(methods, truth, queries="all", bootstrap=200).differences.iloc[0]
        is_classical_rejection = abs(row.difference) > NormalDist().inv_cdf(0.975) * row.sd_classical
        verdicts.append((row.p_value < 0.05, is_classical_rejection, row.sensitivity_p_value < 0.05))
    bootstrap, classical, sensitivity = np.mean(verdicts, axis=0)
    return bootstrap, classical, sensitivity


@click.command(help=__doc__)
@click.option("--trials", default=1000)
@click.option("--seed", default=4)
@click.option("--superfamilies", default=300)
def main(trials: int, seed: int, superfamilies: int) -> None:
    print("| errors | ROC50, bootstrap | ROC50, classical | sensitivity |\n| --- | --- | --- | --- |")
    for scenario in SCENARIOS:
        print(
            "| {} | {:.1%} | {:.1%} | {:.1%} |".format(
                scenario, *measure_rejection_rates(scenario, trials, seed, superfamilies)
            ),
            flush=True,
        )


if __name__ == "__main__":
    main()
