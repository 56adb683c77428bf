"""`audit_flags`, which runs every test of the flags, with its result and summary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from domsieve import defaults
from domsieve.audit.enrichment import HIGHER, LOWER, MATCHED, UNTESTED, compute_class_rates, run_enrichment_tests
from domsieve.audit.evidence import (
    compute_source_distances,
    get_family_classes,
    is_isolated_against_base,
    mark_overlapped,
    mark_removed,
    mark_unconfirmed,
)
from domsieve.audit.statistics import FamilyBootstrap, compute_correlations
from domsieve.audit.threshold import Rise, count_by_decade, count_by_rank, find_rise
from domsieve.core.assignments import Assignments
from domsieve.core.families import FamilyClasses
from domsieve.core.notes import Notes
from domsieve.defaults import SEED, TREE_MAX_EVALUE
from domsieve.errors import InputError
from domsieve.flagging.isolation import Isolation
from domsieve.util.typing import BoolArray

_FALSE_DISCOVERY_RATE = 0.05
_OCCURRENCE_COLUMNS = ["genome", "family", "copies", "evalue", "isolated", "flagged", "cluster_distance"]
_INDICATORS = ("overlapped", "unconfirmed", "removed")
_OUTLIER_CLUSTER_DISTANCE = 1.2  # the cluster distance of the paper's Figure S2


@dataclass(frozen=True, eq=False)
class Audit:
    """The tables that `domsieve audit` writes."""

    tests: pd.DataFrame
    """Flagged occurrences against others, for each indicator of a false positive."""
    classes: pd.DataFrame
    correlations: pd.DataFrame
    distributions: pd.DataFrame
    """Counts in each decade of E-value."""
    ranks: pd.DataFrame
    """Counts in bins of the E-value's rank among all assignments."""
    saturation: pd.DataFrame
    """For each family, the genomes that have it and those in which a false positive would be isolated."""
    evidence: pd.DataFrame
    """For each occurrence in the tree, everything that the other tables count."""
    rise: Rise | None
    """None if no E-value is strong enough to give a baseline."""
    weak_evalue: float
    notes: Notes


def audit_flags(
    flags: Isolation,
    *,
    second: Assignments | None = None,
    later: Assignments | None = None,
    classes: FamilyClasses | None = None,
    sources: pd.DataFrame | None = None,
    samples: int = defaults.AUDIT_SAMPLES,
    seed: int = SEED,
) -> Audit:
    """Test whether isolated weak hits behave like false ones in this data, and suggest a threshold for "weak".

    Genomes that are missing from the tree are skipped. Intervals and the test of classes resample whole families.

    Reference: Abeln S, Teubner C, Deane CM (2007) PLoS Comput Biol 3(1):e3.

    Args:
        flags: From `flag_isolated`.
        second: Another method's hits in the same genomes. The flags must have been made without them.
        later: Hits from a later, better release of the same library.
        classes: From `read_classes`. Families named by SCOP codes need none.
        sources: Columns `family` and `genome`: where the sequences behind each family's model come from.
        samples: The number of resamples for each interval and each class test.
        seed: The random seed.

    Returns:
        The tables of `domsieve audit`, and the summary in `notes`.

    Raises:
        InputError: `samples` is out of range, an input does not match the flags, or they were made with `second`.

    >>> from domsieve import flag_isolated, read_assignments
    >>> audit = audit_flags(flag_isolated(read_assignments("test-data/example.tsv.gz")))
    >>> audit.tests["against"].tolist()
    ['all', 'similar E-value', 'same E-value and copies']
    """
    if not defaults.MIN_AUDIT_SAMPLES <= samples <= defaults.MAX_AUDIT_SAMPLES:
        raise InputError(f"`samples` must be from {defaults.MIN_AUDIT_SAMPLES} to {defaults.MAX_AUDIT_SAMPLES:,}.")
    occurrences, matrix, parameters, tree = flags.occurrence_arrays, flags.matrix, flags.parameters, flags.tree.tree
    if second and (parameters.meets_base_evalue(occurrences.evalue) & ~flags.is_in_base).any():
        raise InputError("These flags were made with a second method, which cannot also test them. Flag without it.")
    notes: Notes = {}
    labels = get_family_classes(occurrences.assignments, classes, notes)
    is_in_tree = matrix.leaf >= 0

    evidence = flags.occurrences[_OCCURRENCE_COLUMNS]
    if (is_overlapped := mark_overlapped(occurrences, notes)) is not None:
        evidence["overlapped"] = is_overlapped
    if second:
        evidence["unconfirmed"] = mark_unconfirmed(occurrences, second, notes)
        is_undisputed = ~evidence["unconfirmed"].to_numpy(bool, na_value=False)
        evidence["isolated_in_consensus"] = is_isolated_against_base(
            matrix, is_undisputed & flags.is_in_base, parameters.costs
        )
    if later:
        evidence["removed"] = mark_removed(occurrences, later, parameters.weak_evalue, notes)
    if sources is not None:
        evidence["source_distance"] = compute_source_distances(occurrences, matrix, sources, notes).round(6)
    evidence = evidence[is_in_tree].astype({"isolated": bool}).reset_index(drop=True)

    evalues = evidence["evalue"].to_numpy()
    hit_evalues = occurrences.assignments.get_column("evalue")
    sorted_evalues = np.sort(hit_evalues[is_in_tree[occurrences.occurrence_index] & ~np.isnan(hit_evalues)])
    subsets = _define_subsets(evidence)
    bases = {
        format_base_column(base): is_isolated_against_base(matrix, ~(occurrences.evalue > base), parameters.costs)[
            is_in_tree
        ]
        for base in defaults.BASE_EVALUES
    }
    bootstrap = FamilyBootstrap.from_families(occurrences.family[is_in_tree], samples, seed)
    weak_evalue = min(parameters.weak_evalue, occurrences.assignments.weak_evalue)
    rise = find_rise(sorted_evalues, evalues, subsets["isolated"], weak_evalue, bootstrap)
    tests = run_enrichment_tests(
        evidence,
        {indicator: evidence[indicator] for indicator in _INDICATORS if indicator in evidence},
        parameters,
        bootstrap,
    )
    rates = compute_class_rates(evidence, labels, len(tree.leaves), samples, seed)
    # Count all occurrences: the `genomes` column of `flag_isolated` counts only the trusted ones.
    genome_counts = np.bincount(occurrences.family[is_in_tree], minlength=len(flags.families))
    saturation = flags.families.assign(genomes=genome_counts)[["family", "genomes", "potential_leaf_gains"]]
    saturation = saturation[genome_counts > 0]

    optional = {"a second method": second, "a later release": later, "classes": labels or None, "sources": sources}
    if absent := [name for name, value in optional.items() if value is None]:
        notes["not given, so not tested"] = ", ".join(absent)
    return Audit(
        tests=_round_floats(tests),
        classes=_round_floats(rates),
        correlations=_round_floats(compute_correlations(evidence, saturation, parameters.weak_evalue)),
        distributions=count_by_decade(sorted_evalues, evalues, subsets),
        ranks=count_by_rank(sorted_evalues, evalues, subsets | bases),
        saturation=saturation.reset_index(drop=True),
        evidence=evidence,
        rise=rise,
        weak_evalue=parameters.weak_evalue,
        notes=_summarise_rise(rise, evidence, parameters.weak_evalue)
        | _summarise_tests(tests)
        | (_summarise_consensus(evidence) if second else {})
        | _summarise_classes(rates)
        | _summarise_saturation(saturation, len(tree.leaves))
        | notes
        | {"samples": samples, "seed": seed},
    )


def format_base_column(base: float | str) -> str:
    """Return the column of `Audit.ranks` for a base pattern.

    >>> format_base_column(1e-8), format_base_column("consensus")
    ('isolated_base_1e-08', 'isolated_base_consensus')
    """
    return f"isolated_base_{base}"


def _summarise_rise(rise: Rise | None, evidence: pd.DataFrame, weak_evalue: float) -> Notes:
    notes: Notes = {"suggested weak E-value": _format_suggestion(rise, evidence["evalue"], weak_evalue)}
    if rise is None:
        return notes
    if rise.threshold and rise.threshold_interval:
        first, last = rise.threshold_interval
        notes["isolated share rises above"] = f"{rise.threshold:g} (95% interval {first:g} to {last:g})"
    notes["isolated share of strong occurrences"] = f"{rise.baseline:.2%}"
    if not np.isnan(rise.independent):
        low, high = rise.independent_interval
        item = "share of isolated occurrences that is independent of E-value"
        notes[f"{item} (transfer, contamination)"] = f"{rise.independent:.1%} (95% interval {low:.1%} to {high:.1%})"
        notes[f"{item}, as the uniform part of the ranks"] = f"{rise.uniform:.1%}"
    return notes


def _format_suggestion(rise: Rise | None, evalues: "pd.Series[float]", weak_evalue: float) -> str:
    if evalues.isna().all():
        return "none: the input has no E-values"
    if rise is None:
        return f"none: no hit has an E-value of {TREE_MAX_EVALUE:g} or less, to compare with"
    if rise.suggested:
        return f"{rise.suggested:g}"
    weak = f"{(evalues > weak_evalue).sum():,} of {len(evalues):,} occurrences are weak"
    if rise.is_cut:
        return (
            f"none: the hits seem to be cut at a threshold ({weak}), and a cut alone isolates real hits that only "
            "just pass it. Search again and keep the weak hits, as assign does"
        )
    if rise.threshold_interval:
        low, high = rise.threshold_interval
        return f"none: the rise may start anywhere from {low:g} to {high:g}. Keep the default"
    return f"none: the isolated share does not clearly double ({weak})"


def _summarise_tests(tests: pd.DataFrame) -> Notes:
    """Report the strictest comparison of each test."""
    return {
        f"test: {row['test']}": row["verdict"]
        if row["verdict"] == UNTESTED
        else f"{row['verdict']}: {row['share']:.1%} of {row['flagged']:,} flagged occurrences, against "
        f"{row['expected']:.1%} of others with the {MATCHED} (p = {row['p_value']:.2g})"
        for _, row in tests[tests["against"] == MATCHED].iterrows()
    }


def _summarise_classes(classes: pd.DataFrame) -> Notes:
    notes: Notes = {}
    for scheme, rows in classes[classes["measure"] == "flagged"].groupby("scheme"):
        higher, lower = ((rows["verdict"] == verdict).sum() for verdict in (HIGHER, LOWER))
        notes[f"flags by {scheme}"] = (
            f"higher in {higher:,} and lower in {lower:,} of {len(rows):,}; "
            f"{(rows['q_value'] <= _FALSE_DISCOVERY_RATE).sum():,} with a q-value of {_FALSE_DISCOVERY_RATE} or less"
        )
    return notes


def _summarise_saturation(saturation: pd.DataFrame, genomes: int) -> Notes:
    absences = (genomes - saturation["genomes"]).sum()
    detectable = saturation["potential_leaf_gains"].sum()
    return {"absences at which a chance hit would be isolated": f"{detectable:,} of {absences:,}"}


def _summarise_consensus(evidence: pd.DataFrame) -> Notes:
    """Compare isolated fractions as the paper does, without correcting for the sparser consensus pattern."""
    covered = evidence[evidence["unconfirmed"].notna()]
    shared = covered[~covered["unconfirmed"].to_numpy(bool)]
    if shared.empty:
        return {}
    return {
        "isolated share of the consensus": f"{shared['isolated_in_consensus'].mean():.2%}, against "
        f"{covered['isolated'].mean():.2%} for the first method alone"
    }


def _round_floats(table: pd.DataFrame) -> pd.DataFrame:
    """Round to five significant digits, which suits both fractions and p-values."""
    numbers = table.select_dtypes("float")
    return table.assign(**{name: [float(f"{value:.5g}") for value in numbers[name]] for name in numbers.columns})


def _define_subsets(evidence: pd.DataFrame) -> dict[str, BoolArray]:
    """Return the masks of the occurrence subsets whose E-values are counted."""
    isolated, single = evidence["isolated"].to_numpy(), evidence["copies"].to_numpy() == 1
    subsets = {
        "occurrences": np.ones(len(evidence), bool),
        "isolated": isolated,
        "single_copy": single,
        "single_copy_isolated": single & isolated,
        "far_from_cluster": evidence["cluster_distance"].to_numpy() > _OUTLIER_CLUSTER_DISTANCE,
    }
    if "unconfirmed" in evidence:
        covered = evidence["unconfirmed"].notna().to_numpy()
        shared = ~evidence["unconfirmed"].to_numpy(bool, na_value=True)
        subsets |= {
            "covered": covered,
            "consensus": shared,
            "single_copy_covered": single & covered,
            "single_copy_consensus": single & shared,
            format_base_column("consensus"): evidence["isolated_in_consensus"].to_numpy(),
        }
    return subsets
