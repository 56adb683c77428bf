"""Linker prediction and its result."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from domsieve import defaults
from domsieve.core.alignment import Alignments
from domsieve.core.hits import Hits
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.errors import InputError, validate_choice, warn
from domsieve.linkers.domains import Domains
from domsieve.linkers.evidence import collect_boundaries, compute_boundary_probabilities, tabulate_boundaries
from domsieve.linkers.models import DECIMALS, IndexModel, load_models
from domsieve.linkers.neural import compute_family_evidence
from domsieve.linkers.residues import OTHER, Residues
from domsieve.linkers.structural import StructuralDomains
from domsieve.matching.identifiers import match_identifier
from domsieve.matching.names import format_near_matches
from domsieve.util.arrays import concatenate_ranges
from domsieve.util.neural import compute_logistic
from domsieve.util.typing import Float32Array, IndexArray


@dataclass(frozen=True, eq=False)
class Linkers:
    """The result of `predict_linkers`: a probability for each residue, and the linkers that reach the threshold."""

    proteins: Proteins
    layout: Residues
    probabilities: Float32Array
    """For the residues of all proteins, one after another."""
    smoothed_index: Float32Array | None
    method: str
    threshold: float
    settings: Notes
    candidates: pd.DataFrame | None
    """For the method ``evidence``: `segments` before the threshold is applied."""

    def __repr__(self) -> str:
        return f"<{len(self.segments):,} linkers in {len(self.proteins):,} proteins>"

    @cached_property
    def residues(self) -> pd.DataFrame:
        """`protein position probability`, then the smoothed `index` if it was used, and `genome` if several."""
        frame: pd.DataFrame = self.to_arrow().to_pandas()
        return frame

    def to_arrow(self) -> pa.Table:
        """`residues` in a fraction of the memory."""
        lengths = self.layout.lengths

        def repeat_column(column: str) -> pa.DictionaryArray:
            labels = self.proteins.rows[column].combine_chunks().dictionary_encode()
            return pa.DictionaryArray.from_arrays(labels.indices.to_numpy().repeat(lengths), labels.dictionary)

        positions = np.arange(1, len(self.probabilities) + 1) - self.layout.offsets[:-1].repeat(lengths)
        columns = {"protein": repeat_column("protein"), "position": positions.astype(np.int32)}
        columns["probability"] = self.probabilities
        if self.smoothed_index is not None:
            columns["index"] = self.smoothed_index.round(DECIMALS) + 0  # no "-0"
        if len(set(self.proteins.genomes)) > 1:
            columns["genome"] = repeat_column("genome")
        return pa.table(columns)

    @cached_property
    def segments(self) -> pd.DataFrame:
        """`protein_index start end summit probability evidence`; `protein_index` refers to `proteins`."""
        if self.candidates is not None:
            return self.candidates[self.candidates["probability"] >= self.threshold].reset_index(drop=True)
        starts, stops = self.layout.find_runs(self.probabilities >= np.float32(self.threshold))
        is_long = stops - starts >= defaults.MIN_LINKER_LENGTH
        starts, sizes = starts[is_long], (stops - starts)[is_long]
        indices = concatenate_ranges(starts, sizes)
        heights, segment_index = self.probabilities[indices], np.arange(len(starts)).repeat(sizes)
        is_top = heights == np.maximum.reduceat(heights, np.cumsum(sizes) - sizes)[segment_index]
        # The hidden Markov model's peaks are flat, so the summit is the middle one of the highest residues.
        tops = np.bincount(segment_index[is_top])
        summits = indices[is_top][np.cumsum(tops) - tops // 2 - 1]
        protein_indices = self.layout.find_protein_indices(starts)
        before = self.layout.offsets[protein_indices] - 1
        positions = {"start": starts - before, "end": starts + sizes - 1 - before, "summit": summits - before}
        highest = self.probabilities[summits].astype(float).round(DECIMALS)
        return pd.DataFrame(
            {"protein_index": protein_indices, **positions, "probability": highest, "evidence": "sequence"}
        )

    @cached_property
    def linkers(self) -> pd.DataFrame:
        """`protein start end summit probability sequence genome evidence`. The probability is the summit's."""
        segments, sequences = self.segments, self.proteins.sequences
        names = self.proteins.rows.select(["protein", "genome"]).take(segments["protein_index"].to_numpy()).to_pandas()
        positions = segments[["protein_index", "start", "end"]].to_numpy()
        subsequences = pd.Series([sequences[index][start - 1 : end] for index, start, end in positions], dtype="str")
        table = segments.assign(protein=names["protein"], sequence=subsequences, genome=names["genome"])
        return table[["protein", "start", "end", "summit", "probability", "sequence", "genome", "evidence"]]

    @property
    def notes(self) -> Notes:
        counts: Notes = {
            "proteins": len(self.proteins),
            "residues": len(self.probabilities),
            "linkers predicted": len(self.segments),
            "proteins with a predicted linker": self.segments["protein_index"].nunique(),
            **{f"linkers from {name}": int(count) for name, count in self.segments.groupby("evidence").size().items()},
            "method": self.method,
            "threshold": self.threshold,
        }
        return counts | self.settings | self.proteins.notes

    def find_protein(self, name: str) -> IndexArray:
        """Return the indices of the proteins called `name`, or raise `InputError`."""
        protein_indices = np.array(match_identifier(name, self.proteins.names), np.intp)
        if not len(protein_indices):
            raise InputError(
                f"No protein is called {format_near_matches([name], self.proteins.names)}. "
                "Provide the first word of its FASTA header."
            )
        return protein_indices


def predict_linkers(
    proteins: Proteins,
    *,
    method: defaults.LinkerMethod = defaults.LINKER_METHOD,
    structures: StructuralDomains | None = None,
    domains: Domains | None = None,
    hits: Hits | None = None,
    alignments: Alignments | None = None,
    model: IndexModel | None = None,
    threshold: float | None = None,
) -> Linkers:
    """Find the linkers between domains, and compute a probability for each residue.

    Args:
        proteins: Full-length proteins; a residue's position in its protein is a feature.
        method: ``evidence`` calls linkers only from `structures`, `domains` and `hits`. Its probabilities are those
            of a domain boundary within 10 residues, calibrated on whole proteomes. ``network``, ``index`` and ``hmm``
            (after Bae, Mallick and Elsik) use sequence alone, and assume that the protein has a linker.
        structures: From `parse_domains`. They are matched to `proteins` by sequence.
        domains: From `locate_domains`, on the same `proteins`.
        hits: Local alignments of `proteins` with their homologues, from `search_proteins` or `read_hits`.
        alignments: For ``evidence`` and ``network``: families that include some of the proteins.
        model: For ``index`` and ``hmm``: from `fit_linker_index`, in place of the published index.
        threshold: The minimum probability of a linker; 0.5 by default for ``evidence``. The other methods require it
            of four consecutive residues, and default to the value at which sensitivity equalled precision.

    Returns:
        The linkers, with 1-based, inclusive positions, and the probability of each residue.

    Raises:
        InputError: An input does not match `proteins`, or `method` would ignore it.

    >>> proteins = Proteins.from_sequences({"p": "WCFI" * 5 + "PPEKPSPEP" + "WCFI" * 5})
    >>> predict_linkers(proteins, method="index").linkers[["start", "end", "sequence"]].values.tolist()
    [[23, 27, 'EKPSP']]
    """
    has_evidence = any(source is not None for source in (structures, domains, hits))
    validate_prediction_parameters(method, threshold, has_alignments=alignments is not None, has_evidence=has_evidence)
    if model and method not in ("index", "hmm"):
        raise InputError(f"A fitted `model` is for the methods index and hmm, not for {method}.")
    if domains and domains.proteins is not proteins:
        raise InputError("`domains` were located on other proteins. Pass the same `proteins` to `locate_domains`.")
    if not proteins.lengths.any():
        raise InputError("There are no sequences. Provide proteins.")
    residues, smoothed, candidates = Residues.from_sequences(proteins.sequences), None, None
    network_model, published = load_models()
    if method == "evidence":
        log_odds, notes = _run_network(proteins, residues, alignments)
        boundaries, evidence_notes = collect_boundaries(
            proteins, residues, log_odds, structures=structures, domains=domains, hits=hits
        )
        probabilities = compute_boundary_probabilities(residues, log_odds, boundaries)
        candidates, default_threshold = tabulate_boundaries(boundaries), defaults.MIN_BOUNDARY_PROBABILITY
        notes |= evidence_notes
        if not has_evidence:
            warn("No linker is called from sequence alone. Provide `structures`, `domains` or `hits`.")
    elif method == "network":
        log_odds, notes = _run_network(proteins, residues, alignments)
        probabilities, default_threshold = compute_logistic(log_odds), network_model.threshold
    else:
        model = model or published
        smoothed = model.smooth_index(residues)
        probabilities = model.predict_probabilities(residues, method, smoothed)
        default_threshold, notes = model.thresholds[method], model.notes | {"window": model.window}
    if method != "evidence":
        warn(f"Most linkers of the method {method} lie inside a domain. For boundaries, set `method` to evidence.")
    probabilities[_find_unknown_runs(residues)] = 0
    threshold = default_threshold if threshold is None else threshold
    return Linkers(proteins, residues, probabilities.round(DECIMALS), smoothed, method, threshold, notes, candidates)


def validate_prediction_parameters(
    method: str, threshold: float | None, *, has_alignments: bool, has_evidence: bool
) -> None:
    validate_choice("method", method, get_args(defaults.LinkerMethod))
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"`threshold` must be a probability, from 0 to 1; got {threshold:g}.")
    if has_alignments and method in ("index", "hmm"):
        raise InputError(f"Only the network uses alignments. Omit them for the method {method}.")
    if has_evidence and method != "evidence":
        raise InputError(
            f"The method {method} uses sequence alone. Omit the other inputs, or set `method` to evidence."
        )


def _run_network(proteins: Proteins, residues: Residues, alignments: Alignments | None) -> tuple[Float32Array, Notes]:
    """Return each residue's log odds of being in a linker, given that its protein has one."""
    model, _ = load_models()
    scores = model.network.compute_scores(residues)
    family = compute_family_evidence(proteins, residues, scores, alignments, model.network) if alignments else None
    notes = (family.notes if family else {}) | ({} if alignments is None else alignments.notes)
    return model.compute_log_odds(scores, family), notes


def _find_unknown_runs(residues: Residues) -> IndexArray:
    """Return the indices in runs of X that are as long as a linker. The models would score them by position alone."""
    starts, stops = residues.find_runs(residues.codes == OTHER)
    is_long = stops - starts >= defaults.MIN_LINKER_LENGTH
    return concatenate_ranges(starts[is_long], (stops - starts)[is_long])
