"""The classified structures on which the fold recognition methods are trained and tested."""

import gzip
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from Bio import SeqIO

import domsieve
from domsieve.core.classification import RANKS
from domsieve.core.fold_library import FoldLibrary
from domsieve.core.residues import PredictedStates
from domsieve.folds.methods import QueryData
from domsieve.folds.neighbours import superpose_templates
from domsieve.sequence.profiles import make_sequence_profile
from domsieve.structures.prediction import PredictorNetwork, predict_structure
from domsieve.util.typing import BoolArray, Float32Array, IndexArray
from scripts.training.homstrad import load_homstrad_library


class Reference(NamedTuple):
    """The structural alignment of two proteins."""

    pairs: IndexArray
    distances: Float32Array
    tm_score: float


class Relative(NamedTuple):
    sequence: str
    pairs: IndexArray
    """Its residue indices, paired with those of the family's master in HOMSTRAD's alignment."""
    identity: float


@dataclass(frozen=True, eq=False)
class GoldStandard:
    library: FoldLibrary
    references: dict[tuple[int, int], Reference]
    """For each pair of proteins with the same fold, in both orders."""
    relatives: list[list[Relative]]
    """For each protein, the other structures of its HOMSTRAD family."""
    is_training: BoolArray
    """A mask of the proteins in the training set."""
    predictors: Sequence[PredictorNetwork] = ()

    def with_predictors(self, predictors: Sequence[PredictorNetwork], is_training: BoolArray) -> Self:
        """Return a copy with a new training set, and all states predicted by `predictors`."""
        profiles = (self.library.profile[self.library.get_rows(protein)] for protein in range(len(self.library)))
        predicted = PredictedStates.concatenate([predict_structure(profile, predictors) for profile in profiles])
        return replace(
            self, library=replace(self.library, predicted=predicted), is_training=is_training, predictors=predictors
        )

    @cached_property
    def groups(self) -> IndexArray:
        """Shape (proteins, 3): the fold, superfamily and family index."""
        return np.column_stack([self.library.compute_groups(rank) for rank in RANKS])

    def make_query(self, protein: int, *, is_single_sequence: bool = False) -> QueryData:
        """Make a query of a protein: without its structure and, if `is_single_sequence`, without homologues."""
        rows = self.library.get_rows(protein)
        if not is_single_sequence:
            return QueryData(self.library.profile[rows], self.library.predicted[rows])
        profile = make_sequence_profile(self.library.profile[rows].sequence)
        return QueryData(profile, predict_structure(profile, self.predictors))


def load_gold(scop: Path, cache: Path) -> GoldStandard:
    """Load the single-domain HOMSTRAD families, and superpose all pairs with the same fold."""
    library = load_homstrad_library(scop, cache)
    library = library.select_templates(np.isin(library.names, domsieve.read_classification(get_truth_path(scop)).names))
    path = cache / "same_fold.zip"
    if not path.exists():
        folds = library.compute_groups("fold")
        pairs = [(a, b) for a, b in combinations(range(len(library)), 2) if folds[a] == folds[b]]
        domsieve.write_fold_library(superpose_templates(library, pairs), path)
    references = _extract_references(domsieve.read_fold_library(path))
    return GoldStandard(library, references, _read_relatives(scop, library), np.ones(len(library), bool))


def get_truth_path(scop: Path) -> Path:
    return scop / "homstrad" / "benchmark_sccs.tsv"


def _extract_references(library: FoldLibrary) -> dict[tuple[int, int], Reference]:
    references, pairs = {}, library.superpositions
    for pair, end in enumerate(pairs.lengths.cumsum()):
        first, second = int(pairs.first[pair]), int(pairs.second[pair])
        matches = library.equivalences[end - pairs.lengths[pair] : end]
        residues = np.column_stack([matches.first, matches.second]) - library.offsets[[first, second]]
        references[first, second] = Reference(residues, matches.distances, float(pairs.tm_scores[pair]))
        references[second, first] = references[first, second]._replace(pairs=residues[:, ::-1])
    return references


def _read_relatives(scop: Path, library: FoldLibrary) -> list[list[Relative]]:
    families = defaultdict(list)
    with gzip.open(scop / "homstrad" / "structural_alignments.pir.gz", "rt") as file:
        for record in SeqIO.parse(file, "pir"):  # type: ignore[no-untyped-call]
            families[record.id.partition("/")[0]].append(np.array(list(str(record.seq).upper())))
    relatives: list[list[Relative]] = []
    for protein, name in enumerate(library.names):
        sequences = ["".join(row[row != "-"]) for row in families[name]]
        master_sequence = library.profile[library.get_rows(protein)].sequence
        relatives.append([])
        if master_sequence in sequences:
            master = families[name][sequences.index(master_sequence)]
            for row, sequence in zip(families[name], sequences, strict=True):
                has_residue = np.column_stack([row, master]) != "-"
                if row is not master and (is_pair := has_residue.all(axis=1)).any():
                    pairs = has_residue.cumsum(axis=0)[is_pair] - 1
                    relatives[-1].append(Relative(sequence, pairs, float((row == master)[is_pair].mean())))
    return relatives
