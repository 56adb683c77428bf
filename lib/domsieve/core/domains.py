"""Selection of the hits that count as a protein's domains."""

import pandas as pd

from domsieve import defaults
from domsieve.core.assignments import Assignments
from domsieve.core.notes import Notes
from domsieve.core.overlaps import is_overlapped_unsorted
from domsieve.errors import InputError, validate_minimum


def select_significant_domains(source: Assignments, max_evalue: float | None) -> tuple[pd.DataFrame, Notes]:
    """Select the significant hits and their weak repeats, without overlapped hits, in order along each protein.

    A hit is significant if its E-value is <= `max_evalue`. If `max_evalue` is None, curated hits are significant too.
    """
    hits = source.to_frame().dropna(subset="protein").drop_duplicates()
    if hits.empty:
        raise InputError("The domain assignments name no proteins. Provide hits on proteins, not a matrix of counts.")
    is_exempt = source.is_curated[hits.index] & (max_evalue is None)
    if max_evalue is None:
        max_evalue = defaults.RAW_DOMAIN_EVALUE if source.is_unfiltered else float("inf")
    else:
        validate_minimum("max_evalue", max_evalue, 0)
    is_weak = (hits["evalue"] > max_evalue) & ~is_exempt
    if is_weak.all():
        raise InputError(f"No domain has an E-value of at most {max_evalue:g}. Increase that maximum E-value.")

    significant_hits = _drop_overlapped(hits[~is_weak], source)
    repeats = _select_repeats(hits[is_weak], significant_hits)
    weak_count = int(is_weak.sum()) - len(repeats)
    domains = _drop_overlapped(pd.concat([significant_hits, repeats]), source)

    notes: Notes = {
        "largest E-value of a domain": f"{max_evalue:g}".replace("inf", "no limit"),
        "domains used": len(domains),
        "domains left out: larger E-value": weak_count,
        "domains left out: half covered by a stronger hit": len(hits) - weak_count - len(domains),
    }
    return domains.sort_values(["genome", "protein", "start", "end", "family"]), notes


def _drop_overlapped(hits: pd.DataFrame, source: Assignments) -> pd.DataFrame:
    """Resolve overlaps among `hits`, whose index holds row indices of `source`."""
    return hits[~is_overlapped_unsorted(source.rows.take(hits.index.to_numpy()))]


def _select_repeats(weak_hits: pd.DataFrame, significant_hits: pd.DataFrame) -> pd.DataFrame:
    """Select the `weak_hits` that are further copies of a family in `significant_hits` on the same protein.

    The length test excludes partial alignments. It is skipped for hits without positions.
    """
    keys = ["genome", "protein", "family"]
    best_hits = significant_hits.sort_values(["evalue", "start", "end"]).drop_duplicates(keys)
    candidates = weak_hits[weak_hits["evalue"] <= defaults.MAX_REPEAT_EVALUE]
    pairs = candidates.reset_index().merge(best_hits, on=keys, suffixes=("", "_best"))
    length, best_length = ((pairs[f"end{suffix}"] - pairs[f"start{suffix}"]).abs() + 1 for suffix in ("", "_best"))
    is_partial = (length < defaults.MIN_REPEAT_LENGTH_FRACTION * best_length).fillna(False)
    return weak_hits.loc[pairs.loc[~is_partial, "index"]]
