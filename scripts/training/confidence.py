"""Fit the confidence model, by telling real candidates from decoys. docs/validation/confidence.md has the inputs."""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import domsieve
from domsieve.core.assignments import Assignments, Occurrences
from domsieve.flagging import model
from domsieve.flagging.model import ConfidenceModel, TreeEnsemble
from domsieve.flagging.redundancy import cluster_genomes
from domsieve.flagging.trust import make_scorer

# Features by the columns that they need. Confidence may only rise with those marked 1.
FAMILY = {"strength": 1, "genome_count": 0, "family_frequency": 1, "borderline_fraction": 1, "has_copy": 0}
POSITION = {"length": 0, "relative_length": 0, "alignment_placement": 1}
CONTEXT = dict.fromkeys(
    (
        *("repeat_count", "partner_fraction", "context_fraction"),
        *("alternative_count", "alternative_strength", "weak_repeat_count"),
    ),
    1,
)
PROFILE = dict.fromkeys(("coverage", "bias", "score_density", "protein_length", "gap_fraction"), 0) | dict.fromkeys(
    ("other_domains_score", "protein_placement", "profile_placement", "joint_placement"), 1
)
GATHERING = {"gathering_margin": 1}
CLAN = dict.fromkeys(
    (
        *("clan_frequency", "clan_repeat_count", "clan_context_fraction"),
        *("sibling_count", "sibling_strength", "weak_clan_repeat_strength"),
    ),
    1,
)
# The input variants, as the columns that they lack.
VARIANTS = {"clans": (), "thresholds": ("clan", "nested_families"), "plain": ("clan", "nested_families", "curated")}
# Each ensemble's features, and the variants that it is fitted on.
ENSEMBLES = {
    "clans": (FAMILY | POSITION | CONTEXT | PROFILE | GATHERING | CLAN, ["clans"]),
    "thresholds": (FAMILY | POSITION | CONTEXT | PROFILE | GATHERING, ["thresholds"]),
    "profiles": (FAMILY | POSITION | CONTEXT | PROFILE, ["plain"]),
    "context": (FAMILY | POSITION | CONTEXT, ["thresholds", "plain"]),
    "positions": (FAMILY | POSITION, ["thresholds", "plain"]),
    "families": (FAMILY, ["thresholds", "plain"]),
}
# The genomes are divided into collections of each size, so that the model fits small ones too.
COLLECTION_SIZES = (1, 3, 10, 1000)
LIBRARY_PART_COUNT = 4
TREE_COUNT = 160


def select_hits(hits: Assignments, genomes: Sequence[str], families: Sequence[str] | None = None) -> Assignments:
    """Return the hits of `genomes`, and of `families` if they are given, as if only those had been searched."""
    new_codes = (
        pd.Index(sorted(genomes)).get_indexer(pd.Index(hits.genomes)).astype(np.int32)[hits.get_column("genome")]
    )
    mask = new_codes >= 0
    if families is not None:
        mask &= pd.Index(hits.families).isin(families)[hits.get_column("family")]
    rows = hits.rows.drop_columns("genome").append_column("genome", [new_codes]).filter(mask)
    return replace(hits, rows=rows, genomes=tuple(sorted(genomes)))


def drop_columns(hits: Assignments, names: Sequence[str]) -> Assignments:
    return replace(hits, rows=hits.rows.drop_columns([name for name in names if name in hits.rows.column_names]))


def iter_collections(real: Assignments, decoys: Assignments) -> Iterator[tuple[Assignments, Assignments]]:
    """Yield random partitions of the genomes into collections, and one of the library into partial libraries."""
    rng = np.random.default_rng(1)
    for size in COLLECTION_SIZES:
        for genomes in np.array_split(rng.permutation(real.genomes), max(len(real.genomes) // size, 1)):
            yield select_hits(real, genomes.tolist()), select_hits(decoys, genomes.tolist())
    for part in np.array_split(rng.permutation(sorted({*real.families, *decoys.families})), LIBRARY_PART_COUNT):
        yield select_hits(real, real.genomes, part.tolist()), select_hits(decoys, real.genomes, part.tolist())


def make_examples(real: Assignments, decoys: Assignments, variant: str) -> pd.DataFrame:
    """Return the features of all candidates, with the columns `family` and `is_decoy`."""
    tables: list[pd.DataFrame] = []
    for pair in iter_collections(drop_columns(real, VARIANTS[variant]), drop_columns(decoys, VARIANTS[variant])):
        real_part, decoy_part = map(Occurrences.from_assignments, pair)
        clusters = cluster_genomes(real_part)
        scorer = make_scorer(real_part, decoy_part, real.weak_evalue, clusters, np.ones(len(clusters)))
        tables += scorer.iter_training_data()
    return pd.concat(tables, ignore_index=True)


def fit_ensemble(examples: pd.DataFrame, constraints: dict[str, int]) -> dict[str, Any]:
    """Return the entry of the weights file for one ensemble."""
    features = list(constraints)
    classifier = HistGradientBoostingClassifier(
        max_iter=TREE_COUNT,
        learning_rate=0.08,
        max_depth=model.MAX_LEAF_COUNT.bit_length() - 1,
        min_samples_leaf=200,
        l2_regularization=25,
        max_features=0.3,
        max_bins=63,
        monotonic_cst=constraints,
        early_stopping=False,
        random_state=0,
    ).fit(examples[features], ~examples["is_decoy"])
    trees = [float(classifier._baseline_prediction.item())]
    trees += [export_node(predictor.nodes, 0) for (predictor,) in classifier._predictors]
    sample = examples[features][::50]
    exported = TreeEnsemble.from_trees(features, trees).predict({name: sample[name].to_numpy() for name in features})
    np.testing.assert_allclose(exported, classifier.decision_function(sample), atol=0.005)
    return {"features": features, "trees": trees}


def export_node(nodes: Any, index: int) -> Any:
    """Convert a subtree of scikit-learn's node array to nested lists."""
    node = nodes[index]
    if node["is_leaf"]:
        return round(float(node["value"]), 4)
    children = [export_node(nodes, node[side]) for side in ("left", "right")]
    return [int(node["feature_idx"]), float(node["num_threshold"]), *children]


def fit_model(examples: dict[str, pd.DataFrame]) -> ConfidenceModel:
    """Fit the ensembles whose variants are all in `examples`."""
    return ConfidenceModel(
        {
            name: fit_ensemble(pd.concat([examples[variant] for variant in variants]), constraints)
            for name, (constraints, variants) in ENSEMBLES.items()
            if examples.keys() >= set(variants)
        }
    )


def read_search(directory: Path, family_info: Path) -> tuple[Assignments, Assignments]:
    """Read the two tables that `domsieve assign --decoys` wrote to `directory`."""
    records = domsieve.read_family_info(family_info)
    return (
        domsieve.read_assignments(directory / "assignments.tsv", family_info=records),
        domsieve.read_assignments(directory / "decoys.tsv", family_info=records, are_decoys=True),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("search", type=Path, help="The output directory of `domsieve assign --decoys`.")
    parser.add_argument("family_info", type=Path, help="Pfam-A.hmm.dat")
    arguments = parser.parse_args()
    real, decoys = read_search(arguments.search, arguments.family_info)
    fitted = fit_model({variant: make_examples(real, decoys, variant) for variant in VARIANTS})
    path = Path(model.__file__).with_name(model.WEIGHTS_FILE)
    path.write_text(json.dumps(fitted.weights, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
