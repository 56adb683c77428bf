"""Train the model of the `motif` score, and store its weights in the library.

    python -m scripts.training.motif MOTIFS

MOTIFS is a directory with alignments.tar.xz (aligned FASTA files) and truth.tsv (alignment, start, end). Training is
seeded, and takes about ten seconds on one core. benchmarks/arcs_accuracy.py cross-validates it.
"""

import json
import tarfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import numpy as np

import domsieve
from domsieve.conservation import motif
from domsieve.conservation.accuracy import Site, locate_motifs
from domsieve.conservation.motif import WINDOWS, compute_column_features, find_core_columns
from domsieve.sequence.profiles import ColumnProfile
from domsieve.util.neural import WindowCNN
from domsieve.util.typing import BoolArray, Float32Array
from scripts.training.optimisation import compute_mean_gradient, initialise_network, optimise

NETWORKS = 5
UNITS = 16
EPOCHS = 12
BATCH_FAMILIES = 16


class Example(NamedTuple):
    features: Float32Array
    in_motif: BoolArray

    @classmethod
    def from_alignment(cls, alignment: domsieve.Alignment, sites: Sequence[Site]) -> "Example":
        columns = find_core_columns(alignment) + 1
        in_motif = np.logical_or.reduce([(site.start <= columns) & (columns <= site.end) for site in sites])
        return cls(compute_column_features(alignment, ColumnProfile.from_alignment(alignment, weighted=True)), in_motif)


def read_families(directory: Path) -> tuple[domsieve.Alignments, list[domsieve.KnownMotif]]:
    with TemporaryDirectory() as scratch, tarfile.open(directory / "alignments.tar.xz") as archive:
        archive.extractall(scratch, filter="data")
        return domsieve.read_alignments(Path(scratch).rglob("*.fasta")), domsieve.read_motifs(directory / "truth.tsv")


def train_networks(examples: Sequence[Example], network_count: int = NETWORKS) -> list[WindowCNN]:
    usable = [example for example in examples if example.in_motif.any()]
    return [_train_network(usable, np.random.default_rng(seed)) for seed in range(network_count)]


def compute_loss_and_gradient(model: WindowCNN, batch: Sequence[Example]) -> tuple[float, WindowCNN]:
    """Return the loss of a softmax over each family's columns, and its gradient.

    Half of the loss is the log probability of the whole motif, which ranks peaks. The other half is the mean log
    probability of its columns, which centres a peak on the motif.
    """
    padding = WINDOWS.reach
    features = np.concatenate([np.pad(example.features, ((0, padding), (0, 0))) for example in batch])
    is_column = np.concatenate(
        [np.arange(len(example.features) + padding) < len(example.features) for example in batch]
    )
    layers = model.run(features, WINDOWS, is_column)

    loss, logit_gradient, start = 0.0, np.zeros(len(features), np.float32), 0
    for example in batch:
        rows = slice(start, start + len(example.features))
        probabilities = np.exp(layers.logits[rows] - layers.logits[rows].max(), dtype=float)
        probabilities /= probabilities.sum()
        motif_probabilities = probabilities * example.in_motif
        loss -= (np.log(motif_probabilities.sum()) + np.log(probabilities[example.in_motif]).mean()) / 2
        logit_gradient[rows] = (
            probabilities
            - (motif_probabilities / motif_probabilities.sum() + example.in_motif / example.in_motif.sum()) / 2
        )
        start = rows.stop + padding

    return loss / len(batch), compute_mean_gradient(model, features, WINDOWS, layers, logit_gradient, len(batch))


@click.command(help=__doc__)
@click.argument("motif_directory", metavar="MOTIFS", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(motif_directory: Path) -> None:
    domsieve.use_threads(1)
    alignments, known = read_families(motif_directory)
    sites, _ = locate_motifs(alignments.members, known)
    models = train_networks(
        [Example.from_alignment(family, sites[family.name]) for family in alignments if family.name in sites]
    )
    path = Path(motif.__file__).with_name(motif.WEIGHTS_FILE)
    path.write_text(json.dumps([model.to_lists() for model in models], separators=(",", ":")) + "\n")
    click.echo(f"Trained on {len(sites)} families; wrote {path}")


def _train_network(examples: Sequence[Example], rng: np.random.Generator) -> WindowCNN:
    model = initialise_network(examples[0].features.shape[1], UNITS, WINDOWS, rng)
    batch_count = max(len(examples) // BATCH_FAMILIES, 1)
    batches = [batch for _ in range(EPOCHS) for batch in np.array_split(rng.permutation(len(examples)), batch_count)]
    optimise(model, batches, lambda batch: compute_loss_and_gradient(model, [examples[index] for index in batch])[1])
    return model


if __name__ == "__main__":
    main()
