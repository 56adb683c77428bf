"""The five-fold protocol of Elsik's slides, and whether any reading of it gives their 67% sensitivity and precision.

    python -m benchmarks.linker_protocol LINKERS

LINKERS holds proteins.fasta.gz, domains.tsv.gz and proteins.tsv (protein, representative, strict).
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd

import domsieve
from domsieve.defaults import GIBBS_ITERATIONS, LINKER_WINDOW, SEED
from domsieve.linkers.accuracy import cross_validate_index
from domsieve.linkers.decoding import run_forward_backward
from domsieve.linkers.domains import LINKER, UNKNOWN, LabelledResidues
from domsieve.linkers.markov import PUBLISHED_INDEX, MarkovModel, compute_smoothed_index, fit_index, sample_models
from domsieve.linkers.models import IndexModel, ThresholdCurve
from domsieve.linkers.residues import Residues
from domsieve.util.neural import compute_logistic

# From the slides: the amino acids of linkers and domains in percent, and the size of their data set.
# fmt: off
LINKER_FREQUENCIES = np.array([7.97, 0.89, 6.32, 7.97, 2.74, 7.74, 1.91, 4.73, 6.97, 7.51,
                       2.13, 4.22, 6.63, 3.90, 5.77, 7.20, 5.80, 6.24, 0.81, 2.46])
DOMAIN_FREQUENCIES = np.array([8.10, 1.50, 5.60, 6.60, 4.03, 7.37, 2.27, 6.37, 5.81, 9.54,
                       2.24, 4.08, 4.30, 3.33, 5.24, 6.13, 5.35, 7.34, 1.32, 3.38])
# fmt: on
PROTEINS, LINKERS, LINKER_LENGTH, DOMAINS, DOMAIN_LENGTH = 802, 993, 11.24, 1988, 141.38


def report_accuracy(name, scores, examples):
    curve = ThresholdCurve.from_scores(scores, examples.states)
    specificity = 1 - curve.domain / curve.domain[-1]
    balanced = curve.sensitivity[np.abs(curve.sensitivity - specificity).argmin()]
    print(
        f"| {name} | {len(examples.residues.lengths):,} | {curve.linker_fraction:.1%} | {curve.auc:.2f} "
        f"| {curve.break_even:.0%} | {compute_region_accuracy(scores, examples):.0%} | {balanced:.0%} |",
        flush=True,
    )


def compute_region_accuracy(scores, examples):
    """Return the best minimum of sensitivity and precision, counting any overlap of two regions as a match."""
    residues, states = examples

    def compute_overlap_rate(is_marked, is_other):
        starts, stops = residues.find_runs(is_marked)
        before = np.append(0, np.cumsum(is_other))
        return np.mean(before[stops] > before[starts])

    cutoffs = np.quantile(scores[states != UNKNOWN], np.linspace(0.5, 0.99, 50))
    calls = ((scores >= cutoff) & (states != UNKNOWN) for cutoff in cutoffs)
    return max(
        min(compute_overlap_rate(states == LINKER, called), compute_overlap_rate(called, states == LINKER))
        for called in calls
    )


def cross_validate(examples, window=LINKER_WINDOW, iterations=GIBBS_ITERATIONS):
    return cross_validate_index(examples, window, iterations, SEED)


def predict_unsupervised(examples):
    values, offsets = (
        compute_smoothed_index(examples.residues, PUBLISHED_INDEX, LINKER_WINDOW),
        examples.residues.offsets,
    )
    draws = sample_models(values, offsets, np.full_like(examples.states, UNKNOWN), GIBBS_ITERATIONS, SEED)
    return MarkovModel(*draws.mean(axis=0).tolist()).predict_probabilities(values, offsets)


def simulate_proteins():
    """Simulate proteins from the slides' frequencies and lengths; return them with the true model's posteriors."""
    rng = np.random.default_rng(SEED)
    enter, leave = LINKERS / (DOMAINS * DOMAIN_LENGTH), 1 / LINKER_LENGTH
    length = round((DOMAINS * DOMAIN_LENGTH + LINKERS * LINKER_LENGTH) / PROTEINS)
    offsets, size = np.arange(PROTEINS + 1) * length, PROTEINS * length
    no_evidence, no_uniforms = np.full(size, 0.5, np.float32), np.empty(0, np.float32)
    states = run_forward_backward(no_evidence, offsets, enter, leave, 0.0, rng.random(size, np.float32)).astype(np.int8)
    linker, domain = (values / values.sum() for values in (LINKER_FREQUENCIES, DOMAIN_FREQUENCIES))
    codes = np.where(states, *(rng.choice(len(values), size, p=values) for values in (linker, domain))).astype(np.uint8)
    evidence = compute_logistic(np.log(linker / domain))[codes].astype(np.float32)
    best = run_forward_backward(evidence, offsets, enter, leave, 0.0, no_uniforms)
    return LabelledResidues(Residues(codes, np.diff(offsets)), states), best


@click.command(help=__doc__)
@click.argument("linkers", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(linkers):
    proteins = domsieve.read_proteins(linkers / "proteins.fasta.gz")
    labelled = domsieve.locate_domains(proteins, domsieve.read_assignments(linkers / "domains.tsv.gz")).labelled
    marks = pd.read_csv(linkers / "proteins.tsv", sep="\t", index_col="protein").loc[proteins.names]

    def select_proteins(query):
        return labelled.take(np.flatnonzero(marks.eval(query)))

    print("| | proteins | linker residues | AUC | sensitivity = precision | by region | sensitivity = specificity |")
    print("| --- " * 7 + "|")
    examples = select_proteins("representative == 1")
    fitted = fit_index(examples)
    for method, scores in cross_validate(examples).items():
        report_accuracy(f"{method}, non-redundant proteins", scores, examples)
    report_accuracy(
        "the published index, likewise",
        -compute_smoothed_index(examples.residues, PUBLISHED_INDEX, LINKER_WINDOW),
        examples,
    )

    # On the slides' own kind of protein, every residue outside a linker counts against a prediction.
    strict, redundant = (select_proteins(query) for query in ("strict == 1 and representative == 1", "strict == 1"))
    strict, redundant = (LabelledResidues(values.residues, values.states.clip(0)) for values in (strict, redundant))
    report_accuracy("hmm, the slides' selection", cross_validate(strict)["hmm"], strict)
    report_accuracy("with redundant proteins", cross_validate(redundant)["hmm"], redundant)
    report_accuracy(
        "with ten times the iterations", cross_validate(strict, iterations=10 * GIBBS_ITERATIONS)["hmm"], strict
    )
    for window in (1, 5, 19):
        report_accuracy(f"with a window of {window}", cross_validate(strict, window)["hmm"], strict)
    model = IndexModel.fit(strict, fit_index(strict), LINKER_WINDOW, GIBBS_ITERATIONS, SEED)
    report_accuracy("judged on its training set", model.predict_probabilities(strict.residues, "hmm"), strict)
    report_accuracy("trained without labels", predict_unsupervised(strict), strict)

    examples, best = simulate_proteins()
    report_accuracy("hmm, simulated from the slides' figures", cross_validate(examples)["hmm"], examples)
    report_accuracy("the true model of that simulation", best, examples)
    print(f"\nThe fitted index against the published one: r = {np.corrcoef(fitted, PUBLISHED_INDEX)[0, 1]:.2f}")


if __name__ == "__main__":
    main()
