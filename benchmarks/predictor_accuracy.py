"""The accuracy of the predictor of secondary structure and burial, on proteins that it was not trained on.

    python -m benchmarks.predictor_accuracy SCOP CACHE

SCOP and CACHE are as in scripts/training/homstrad.py, with ss/cb513.tsv.gz and ss/ts115.tsv.gz. DIAMOND must be
installed.
"""

from collections import defaultdict
from pathlib import Path

import click
import numpy as np
import pandas as pd

import domsieve
from domsieve.core.residues import SECONDARY_STATES, ObservedStates, PredictedStates
from domsieve.structures.prediction import load_default_networks
from scripts.training.homstrad import extract_archive, load_family_parts, load_homstrad_library

DEVELOPMENT_PART = 0
ROWS_PER_FAMILY = 20
HOMOLOGUE_EVALUE = 1e-3


def report(title: str, predicted: PredictedStates, observed: ObservedStates) -> None:
    predicted, observed = predicted[observed.reliable], observed[observed.reliable]
    accuracies = {
        name: (probabilities.argmax(axis=1) == getattr(observed, name)).mean()
        for name, probabilities in vars(predicted).items()
    }
    accuracies["buried or not"] = ((predicted.buried > 0.5) == observed.buried).mean()
    accuracies["claimed for secondary"] = predicted.secondary.max(axis=1).mean()
    print(
        f"{title}, {len(observed):,} residues:",
        "; ".join(f"{name} {accuracy:.3f}" for name, accuracy in accuracies.items()),
    )


def report_held_out(scop: Path, cache: Path) -> None:
    library, parts = load_homstrad_library(scop, cache), load_family_parts(scop, cache)
    # The settings were chosen on one part, which is therefore not reported.
    tested = library.select_templates((parts.part != DEVELOPMENT_PART)[list(library.names)].to_numpy())
    report(f"profiles of {len(tested)} families", tested.predicted, tested.observed)
    alone = [
        domsieve.predict_structure(sequence, [load_default_networks()[parts.part[name]]])
        for name, sequence in tested.sequences.items()
    ]
    report("their sequences alone", PredictedStates.concatenate(alone), tested.observed)


def list_all_networks() -> set[int]:
    return set(range(len(load_default_networks())))


def find_independent_networks(sequences: dict[str, str], scop: Path, cache: Path) -> dict[str, set[int]]:
    """Find for each sequence the networks trained on no family in which DIAMOND finds a homologue of it."""
    rows = {
        f"{alignment.name}/{row}": alignment.get_sequence(row)[0]
        for alignment in domsieve.read_alignments(extract_archive(scop, cache, "msa.tar.xz"), alphabet="protein")
        for row in range(0, alignment.depth, -(-alignment.depth // ROWS_PER_FAMILY))
    }
    queries, database = map(domsieve.Proteins.from_sequences, (sequences, rows))
    hits = domsieve.search_proteins(queries, database, engine="diamond", max_evalue=HOMOLOGUE_EVALUE).to_arrow()
    parts, independent = load_family_parts(scop, cache).parts, defaultdict(list_all_networks)
    for query, target in zip(hits["query"].to_pylist(), hits["target"].to_pylist(), strict=True):
        independent[query] &= parts[target.rpartition("/")[0]]
    return independent


def format_q3(chains: pd.DataFrame, networks: dict[str, set[int]]) -> str:
    outcomes = []
    for name, chain in chains.iterrows():
        if selected := [load_default_networks()[part] for part in sorted(networks[name])]:
            states = domsieve.predict_structure(chain.sequence, selected).secondary.argmax(axis=1)
            is_correct = np.array(list(SECONDARY_STATES))[states] == list(chain.dssp3)
            is_scored = (np.array(list(chain.disorder)) == "1") & (np.array(list(chain.cb513_mask)) == "1")
            outcomes.append(is_correct[is_scored])
    return f"Q3 {np.concatenate(outcomes).mean():.3f} in {len(outcomes)} chains"


@click.command(help=__doc__)
@click.argument("scop", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
def main(scop: Path, cache: Path) -> None:
    report_held_out(scop, cache)
    sets = {
        name: pd.read_csv(scop / f"ss/{name}.tsv.gz", sep="\t", dtype=str).rename(index=f"{name}_{{}}".format)
        for name in ("cb513", "ts115")
    }
    independent = find_independent_networks(pd.concat(sets.values()).sequence.to_dict(), scop, cache)
    for name, chains in sets.items():
        print(f"{name}, by the networks that saw no homologue: {format_q3(chains, independent)}")
        print(f"{name}, by all: {format_q3(chains, defaultdict(list_all_networks))}")


if __name__ == "__main__":
    main()
