"""Matching decoys and completeness estimates to the genomes of the input, and validating the decoys."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from domsieve.core.assignments import Assignments, Occurrences, make_categorical
from domsieve.core.notes import Notes
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.flagging.confidence import get_max_fitted_evalue
from domsieve.matching.match_rate import validate_match_rate
from domsieve.matching.names import format_near_matches, match_names
from domsieve.util.typing import Float64Array

_MAX_MISSING_DECOYS = 20  # expected decoys that may be absent at random
_OVERDISPERSION = 3  # relative to a Poisson distribution
_NOISE_EVALUE_FACTOR = 100  # times the source's weak E-value; above it, many occurrences are false positives
_CUTOFF_MARGIN = 2  # times the maximum decoy E-value
_MIN_TAIL_FRACTION = 0.12  # of the decoys in each decade below the cutoff; Pfam searches have about twice that
_MAX_LOG_PROBABILITY = -12  # of unfiltered decoys that stop where these do
_ROUNDING_MARGIN = 1.1
_MAX_COUNT_ABOVE_CUTOFF = 50  # real occurrences; a divergent family may have some there, and no decoy


def match_completeness(completeness: Mapping[str, float], genomes: tuple[str, ...]) -> tuple[Float64Array, Notes]:
    """Return the completeness of each of `genomes`; NaN where it is not provided."""
    if not completeness:
        return np.full(len(genomes), np.nan), {}
    if invalid := [name for name, fraction in completeness.items() if not 0 <= fraction <= 1]:
        raise InputError(f"`completeness` must be from 0 to 1, and is not for {format_list(invalid)}.")
    matched_names = match_names(genomes, completeness)
    unlisted = [genome for genome in genomes if genome not in matched_names]
    validate_match_rate(
        unlisted,
        len(genomes),
        completeness,
        description="genomes",
        known_label="the table of completeness",
        suggest_matches=True,
        remedy="Use the same names in both.",
    )
    notes: Notes = {"genomes with a completeness": len(matched_names)}
    if unlisted:
        notes["genomes without one, taken as complete"] = format_counted_list(unlisted)
    return np.array(
        [completeness[matched_names[genome]] if genome in matched_names else np.nan for genome in genomes]
    ), notes


def match_decoys(decoys: Assignments, occurrences: Occurrences, weak_evalue: float) -> tuple[Occurrences, Notes]:
    """Rename the decoys' genomes to those of the input. Reject decoys that would underestimate the error rate."""
    real = occurrences.assignments
    if np.isnan(decoys.get_column("evalue")).any():
        raise InputError("Decoys need E-values. Provide the hits of the same search on the reversed proteins.")
    matched_names = match_names(decoys.genomes, real.genomes)
    renamed = decoys.rename_genomes([matched_names.get(name, name) for name in decoys.genomes])
    is_matched = pd.Index(renamed.genomes).isin(real.genomes)[renamed.get_column("genome")]
    decoy_occurrences = Occurrences.from_assignments(
        replace(renamed.select_rows(is_matched), weak_evalue=real.weak_evalue)
    )
    unmatched_genomes = sorted(set(compress(renamed.genomes, renamed.genome_sizes)).difference(real.genomes))
    if not decoys.is_exhaustive:
        _validate_genomes(decoy_occurrences, unmatched_genomes, occurrences, weak_evalue)
        _validate_same_search(renamed, occurrences)
        _validate_evalue_range(renamed, real)
    return decoy_occurrences, {
        "decoys left out: genomes that the input lacks": format_counted_list(unmatched_genomes)
    } if unmatched_genomes else {}


def _validate_genomes(
    decoy_occurrences: Occurrences, unmatched_genomes: list[str], occurrences: Occurrences, weak_evalue: float
) -> None:
    """Reject missing genomes, unless a Poisson model explains them: a small library yields few decoys."""
    genomes = occurrences.assignments.genomes
    count_by_genome = dict(
        zip(decoy_occurrences.assignments.genomes, np.bincount(decoy_occurrences.genome), strict=False)
    )
    counts = np.array([count_by_genome.get(genome, 0) for genome in genomes])
    weak_counts, has_no_decoys = (
        np.bincount(occurrences.genome[occurrences.evalue > weak_evalue], minlength=len(genomes)),
        counts == 0,
    )
    # The rate is conditioned on genomes with a decoy, so each genome's first decoy is excluded.
    expected = weak_counts * (counts[~has_no_decoys] - 1).sum() / max(weak_counts[~has_no_decoys].sum(), 1)
    expected_missing = (expected * np.exp(-expected)).sum()
    if (unmatched_genomes and has_no_decoys.all()) or expected[
        has_no_decoys
    ].sum() > _MAX_MISSING_DECOYS + _OVERDISPERSION * expected_missing:
        raise InputError(
            "The decoys do not fit the input: there are none for "
            f"{format_near_matches(compress(genomes, has_no_decoys), unmatched_genomes, 5)}. "
            "Provide decoys of the same genomes, under the same names."
        )


def _validate_same_search(decoys: Assignments, occurrences: Occurrences) -> None:
    """Reject decoys that come from other profiles, or that end far below the input's maximum E-value."""
    real = occurrences.assignments
    if len(decoys.families) > _MAX_MISSING_DECOYS and set(real.families).isdisjoint(decoys.families):
        raise InputError(
            f"The decoys have no family of the input: they are named like {decoys.families[0]} and "
            f"{real.families[0]}. Search the reversed proteins with the same profiles."
        )
    max_decoy_evalue = decoys.get_column("evalue").max(initial=0)
    limit = max(_CUTOFF_MARGIN * max_decoy_evalue, _NOISE_EVALUE_FACTOR * real.weak_evalue)
    if (
        excess_count := np.count_nonzero(
            (occurrences.evalue > limit) & (occurrences.evalue <= get_max_fitted_evalue(real))
        )
    ) > _MAX_COUNT_ABOVE_CUTOFF:
        problem = f"The decoys stop at an E-value of {max_decoy_evalue:g}" if len(decoys) else "The decoys have no hits"
        raise InputError(
            f"{problem}, but the input has {excess_count:,} occurrences above {limit:g}, which would all be accepted. "
            "Search the reversed proteins with the same settings, and do not filter their hits."
        )


def _validate_evalue_range(decoys: Assignments, real: Assignments) -> None:
    """Reject decoys that were cut at a stricter E-value than the real hits, in all genomes or in one.

    HMMER's Forward filter thins out the weakest hits, which leaves them about uniform in the logarithm of the E-value.
    The test is the probability that no decoy lies in the decades between the weakest one and the real hits' cutoff.
    """
    real_hits, decoy_hits = (_select_scored_hits(hits) for hits in (real, decoys))
    scopes = [("The decoys", real_hits["evalue"].max(), decoy_hits)]
    cutoffs = real_hits.groupby("genome")["evalue"].max()
    scopes += [(f"The decoys of {name}", cutoffs.get(name, 0), rows) for name, rows in decoy_hits.groupby("genome")]
    for subject, cutoff, rows in scopes:
        max_decoy_evalue = rows["evalue"].max()
        # Near-identical genomes repeat a decoy, which is one observation.
        count = len(rows.drop_duplicates(["family", "evalue"]))
        if not 0 < max_decoy_evalue < cutoff:
            continue
        empty_decades = np.log10(cutoff / (_ROUNDING_MARGIN * max_decoy_evalue))
        if -count * _MIN_TAIL_FRACTION * empty_decades < _MAX_LOG_PROBABILITY:
            raise InputError(
                f"{subject} stop at an E-value of {max_decoy_evalue:g}, but the real hits go up to {cutoff:g}, "
                "so the false discovery rate would be underestimated. Provide unfiltered decoys from the same search."
            )


def _select_scored_hits(hits: Assignments) -> pd.DataFrame:
    """Return `genome family evalue` of the hits whose confidence decides whether they are trusted."""
    evalue = np.minimum(hits.get_column("evalue"), get_max_fitted_evalue(hits))
    table = pd.DataFrame(
        {
            "genome": make_categorical(hits.get_column("genome"), hits.genomes),
            "family": hits.get_column("family"),
            "evalue": evalue,
        }
    )
    return table[~hits.is_curated]
