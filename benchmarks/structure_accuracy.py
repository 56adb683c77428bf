"""What `fold-library` reads from coordinates, beside mkdssp and TM-align.

    python -m benchmarks.structure_accuracy SCOP CACHE

SCOP and CACHE are as in scripts/training/homstrad.py; homstrad/dssp.tsv.gz has mkdssp's results. TMalign must be
installed.
"""

import re
import subprocess
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import click
import numpy as np
import pandas as pd
from biotite.structure import Atom, annotate_sse, array

import domsieve
from domsieve.core.residues import DSSP_STATES, ObservedStates
from domsieve.sequence.encoding import encode_residues
from domsieve.structures.observation import MAX_ACCESSIBLE_AREAS
from scripts.training.homstrad import extract_archive, get_fold, load_homstrad_library

SAMPLE_SIZE = 100


def assign_psea(observed: ObservedStates) -> list[int]:
    atoms = array(
        [Atom(position, res_id=n, res_name="ALA", atom_name="CA") for n, position in enumerate(observed.coordinates)]
    )
    return ["abc".index(state or "c") for state in annotate_sse(atoms)]


def remove_side_chains(structure: domsieve.Structure) -> domsieve.Structure:
    is_main_chain = np.isin(structure.atom_names, [b"N", b"CA", b"C", b"O"])
    arrays = {name: getattr(structure, name)[is_main_chain] for name in ("atom_residues", "atom_names", "coordinates")}
    return replace(structure, **arrays)


def run_tm_align(one: Path, other: Path) -> float:
    output = subprocess.run(["TMalign", one, other], capture_output=True, text=True, check=True).stdout
    return max(map(float, re.findall(r"TM-score= ([\d.]+)", output)))


def parse_mkdssp_row(actual: ObservedStates, row: pd.Series) -> ObservedStates:
    states = np.array([DSSP_STATES.find(state) for state in row.dssp8.replace("P", "C")])
    areas = np.array(row.acc.split(","), float) / MAX_ACCESSIBLE_AREAS[encode_residues(row.sequence)]
    return replace(actual, dssp=states, accessibility=areas.clip(0, 1), reliable=states >= 0)


def report_burial(title: str, actual: ObservedStates, expected: ObservedStates) -> None:
    correlation = np.corrcoef(actual.accessibility, expected.accessibility)[0, 1]
    print(f"{title}: r = {correlation:.3f}; buried or not, {(actual.buried == expected.buried).mean():.4f}")


@click.command(help=__doc__)
@click.argument("scop", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
def main(scop: Path, cache: Path) -> None:
    library, rng = load_homstrad_library(scop, cache), np.random.default_rng(1)
    files = {path.stem: path for path in extract_archive(scop, cache, "pdb.tar.bz2")}
    observed = {name: library.observed[library.get_rows(template)] for template, name in enumerate(library.names)}
    table = pd.read_csv(scop / "homstrad/dssp.tsv.gz", sep="\t", index_col="family", keep_default_na=False)
    reference = {name: parse_mkdssp_row(observed[name], row) for name, row in table.iterrows()}

    expected = ObservedStates.concatenate(list(reference.values()))
    actual, expected = (
        ObservedStates.concatenate([observed[name] for name in reference])[expected.reliable],
        expected[expected.reliable],
    )
    print(
        f"{len(reference)} structures; eight states differ in {(actual.dssp != expected.dssp).sum()} of {len(actual):,}"
    )
    report_burial("accessibility", actual, expected)

    sample = domsieve.read_structures([files[name] for name in rng.choice(table.index, SAMPLE_SIZE, replace=False)])
    expected = ObservedStates.concatenate([reference[structure.name] for structure in sample])
    main_chain_only = ObservedStates.concatenate(
        [domsieve.observe_structure(remove_side_chains(structure)) for structure in sample]
    )
    report_burial(f"{SAMPLE_SIZE} without their side chains", main_chain_only, expected)
    by_psea = np.concatenate([assign_psea(observed[structure.name]) for structure in sample])
    print(f"three states of biotite's P-SEA in those: {(by_psea == expected.secondary).mean():.3f}")

    classes = pd.read_csv(scop / "homstrad/benchmark_sccs.tsv", sep="\t", header=None, index_col=0)[1]
    pairs = [(a, b) for (a, one), (b, other) in combinations(classes.map(get_fold).items(), 2) if one == other]
    differences = np.array(
        [
            domsieve.superpose(observed[a], observed[b]).tm_score - run_tm_align(files[a], files[b])
            for a, b in rng.choice(pairs, SAMPLE_SIZE, replace=False)
        ]
    )
    print(
        f"TM-score minus TM-align's, {SAMPLE_SIZE} pairs: mean {differences.mean():+.3f}, min {differences.min():+.3f}"
    )
    print(f"lower by over 0.02 in {(differences < -0.02).sum()}, higher in {(differences > 0.02).sum()}")


if __name__ == "__main__":
    main()
