import numpy as np
import pytest

from domsieve import Alignment, score_columns
from domsieve.conservation.accuracy import Site
from domsieve.conservation.motif import WINDOWS, drop_fragments
from scripts.training.motif import UNITS, Example, compute_loss_and_gradient, train_networks
from scripts.training.optimisation import initialise_network
from tests.alignment_helpers import get_rows, make_planted_alignment, read_test_families


def make_examples(seeds):
    return [
        Example.from_alignment(
            make_planted_alignment(seed, start=10 + 5 * seed), [Site(10 + 5 * seed, 16 + 5 * seed, None)]
        )
        for seed in seeds
    ]


def test_compute_loss_and_gradient_matches_finite_differences():
    batch = make_examples(range(3))
    model = initialise_network(batch[0].features.shape[1], UNITS, WINDOWS, np.random.default_rng(0))
    _, gradient = compute_loss_and_gradient(model, batch)
    for name, weight_gradient in gradient._asdict().items():
        step = 1e-3 * weight_gradient / np.linalg.norm(weight_gradient)
        up, down = (model._replace(**{name: getattr(model, name) + sign * step}) for sign in (1, -1))
        measured = (compute_loss_and_gradient(up, batch)[0] - compute_loss_and_gradient(down, batch)[0]) / 2e-3
        assert measured == pytest.approx(np.linalg.norm(weight_gradient), rel=0.05), name


def test_train_networks_generalises_to_unseen_families():
    (model,) = train_networks(make_examples(range(16)), network_count=1)
    assert all(
        example.in_motif[model.run(example.features, WINDOWS).logits.argmax()]
        for example in make_examples([17, 18, 19])
    )


def test_compute_motif_score_interpolates_insertions():
    rows = list(get_rows(make_planted_alignment(1)).values())
    rows = [row[:63] + ("K" if index < 2 else "-") * 20 + row[63:] for index, row in enumerate(rows)]
    top = score_columns(Alignment.from_sequences(rows), score="motif").peaks.iloc[0]
    assert "C-W-H-D-x(0,20)-G-K-C" in top["pattern"]


def test_compute_motif_score_ignores_fragments():
    rng = np.random.default_rng(0)
    for alignment in read_test_families():
        rows, fragment_width = list(get_rows(alignment).values()), alignment.width // 5
        starts = rng.integers(alignment.width - fragment_width, size=3 * len(rows))
        fragments = [
            ("-" * start + row[start : start + fragment_width]).ljust(alignment.width, "-")
            for row, start in zip(3 * rows, starts, strict=True)
        ]
        expected = score_columns(alignment, score="motif").columns["score"]
        actual = score_columns(Alignment.from_sequences(rows + fragments), score="motif").columns["score"]
        assert actual.tolist() == expected.tolist()


def test_drop_fragments_keeps_family_beside_one_long_fusion():
    rows = [row.ljust(3000, "-") for row in get_rows(make_planted_alignment(1)).values()]
    assert drop_fragments(Alignment.from_sequences([*rows, "MKV" * 1000])).depth == len(rows) + 1
