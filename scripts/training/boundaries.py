"""Fit the boundary probabilities of `linkers`, and store their weights in the library.

\b
    domsieve search DATA/genomes/clustering/human/proteins.faa.gz --engine diamond --sensitivity fast --out human
    python -m scripts.training.boundaries DATA CATH CACHE human/hits.tsv

The structure model is fitted to CATH's domains in the training half of scripts/training/chains.py, which describes
CATH and CACHE. The other two are fitted to the Pfam domains of the human proteome. Rerun this after
scripts/training/linkers.py. benchmarks/boundary_accuracy.py evaluates the result on other data.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.optimize import minimize

import domsieve
from domsieve.defaults import BOUNDARY_TOLERANCE, MIN_PIECE_LENGTH
from domsieve.linkers import models
from domsieve.linkers.domains import Domains, Span
from domsieve.linkers.evidence import compute_sequence_features
from domsieve.linkers.homologues import find_alignment_ends
from domsieve.linkers.markov import fit_logistic
from domsieve.linkers.structural import MIN_DOMAIN_LENGTH, ContactMap, enumerate_splits
from domsieve.util.typing import BoolArray, Float64Array, IndexArray
from scripts.training.chains import load_chains
from scripts.training.linkers import read_human

RESIDUE_STRIDE = 17
RIDGE = 0.1
# In residues that a split puts on the wrong side.
MAX_SPLIT_ERROR, SPLIT_ERROR_MARGIN = 25, 6


class SplitExample(NamedTuple):
    features: Float64Array
    is_correct: BoolArray
    """For each candidate split; all false for a single domain."""


def iter_split_examples(contact_map: ContactMap, labels: IndexArray) -> Iterator[SplitExample]:
    """Bisect a chain along its true domains, and yield the decision at each step."""
    stack = [np.arange(len(labels))]
    while stack:
        members = stack.pop()
        splits = enumerate_splits(contact_map, members)
        is_member = labels[members, None] == np.arange(labels.max() + 1)
        is_member = is_member[:, is_member.sum(axis=0) >= MIN_DOMAIN_LENGTH]
        if not len(splits.starts):
            continue
        if is_member.shape[1] < 2:
            yield SplitExample(splits.features, np.zeros(len(splits.starts), bool))
            continue
        counts = np.pad(is_member.cumsum(axis=0), ((1, 0), (0, 0)))
        inside = counts[splits.stops] - counts[splits.starts]
        outside = counts[-1] - inside
        separates_domains = (inside > outside).any(axis=1) & (inside <= outside).any(axis=1)
        errors = np.where(separates_domains, np.minimum(inside, outside).sum(axis=1), len(labels))
        if errors.min() > MAX_SPLIT_ERROR:  # the domains interleave more than one split can express
            stack += [members[mask] for mask in is_member.T]
            continue
        yield SplitExample(splits.features, errors <= errors.min() + SPLIT_ERROR_MARGIN)
        part = slice(splits.starts[errors.argmin()], splits.stops[errors.argmin()])
        stack += [members[part], np.delete(members, part)]


def fit_split_weights(examples: Sequence[SplitExample]) -> list[float]:
    """Maximise the summed probability of each example's correct splits, or of no split. Feature 0 is constant."""
    features = np.vstack([example.features for example in examples])
    means, scales = features.mean(axis=0), features.std(axis=0)
    means[0], scales[0] = 0, 1
    features = (features - means) / scales
    is_correct = np.concatenate([example.is_correct for example in examples])
    sizes = np.array([len(example.features) for example in examples])
    offsets = np.cumsum(sizes) - sizes
    is_single = ~np.logical_or.reduceat(is_correct, offsets)
    penalties = np.append(0, np.full(len(means) - 1, RIDGE))

    def compute_loss_and_gradient(weights: Float64Array) -> tuple[float, Float64Array]:
        odds = np.exp((features @ weights).clip(-200, 200))
        totals, correct = np.add.reduceat(odds, offsets) + 1, np.add.reduceat(odds * is_correct, offsets) + is_single
        residuals = odds / totals.repeat(sizes) - odds * is_correct / correct.repeat(sizes)
        return np.log(totals / correct).sum() + penalties @ weights**2 / 2, residuals @ features + penalties * weights

    initial = np.append(-np.log(sizes.mean()), np.zeros(len(means) - 1))
    weights = minimize(compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B").x / scales
    weights[0] -= weights @ means
    return list(weights.round(5).tolist())


def label_boundaries(domains: Domains) -> tuple[BoolArray, BoolArray]:
    """Return masks of the residues within tolerance of a boundary, and of the residues of proteins with a domain.

    A boundary is a gap of under `MIN_PIECE_LENGTH` between two domains, or a domain's edge beside a longer gap or tail.
    """
    residues = domains.labelled.residues
    is_near, is_annotated = np.zeros((2, len(residues.codes)), bool)
    for index, spans in domains.get_spans(MIN_PIECE_LENGTH).items():
        is_annotated[residues.get_slice(index)] = True
        length = int(residues.lengths[index])
        for left, right in zip([Span(0, 0), *spans], [*spans, Span(length, length)], strict=True):
            edges = [edge for edge, span in ((left.stop, left), (right.start, right)) if span.families]
            if right.start - left.stop >= MIN_PIECE_LENGTH:
                intervals = [(edge, edge) for edge in edges]
            else:
                intervals = [(min(edges), max(edges))] if len(edges) == 2 else []
            for start, stop in intervals:
                window = slice(max(start - BOUNDARY_TOLERANCE, 0), stop + BOUNDARY_TOLERANCE + 1)
                is_near[residues.get_slice(index)][window] = True
    return is_near, is_annotated


def fit_proteome_weights(domains: Domains, hits: domsieve.Hits) -> dict[str, list[float]]:
    residues, (is_near, is_annotated) = domains.labelled.residues, label_boundaries(domains)
    model, _ = models.load_models()
    log_odds = model.compute_log_odds(model.network.compute_scores(residues))
    sample = np.flatnonzero(is_annotated)[::RESIDUE_STRIDE]
    ends = find_alignment_ends(domains.proteins, residues, hits)
    is_used = is_annotated[ends.indices]
    indices = ends.indices[is_used]
    sequence_features = [feature[sample] for feature in compute_sequence_features(residues, log_odds)]
    return {
        "sequence": fit_logistic(sequence_features, is_near[sample]),
        "homologues": fit_logistic([*ends.features[:, is_used], log_odds[indices]], is_near[indices]),
    }


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cath", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cache", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("hits", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(data: Path, cath: Path, cache: Path, hits: Path) -> None:
    weights = fit_proteome_weights(read_human(data / "genomes")[0], domsieve.read_hits(hits))
    examples = [
        example
        for structure, labels in load_chains(data / "scop", cath, cache, is_test=False)
        if "CATH" in labels
        for example in iter_split_examples(ContactMap.from_structure(structure), labels["CATH"])
    ]
    weights["structure"] = fit_split_weights(examples)
    path = Path(models.__file__).with_name(models.BOUNDARY_WEIGHTS_FILE)
    path.write_text(json.dumps(weights) + "\n")
    click.echo(f"Wrote {path}")


if __name__ == "__main__":
    main()
