"""Clustering of the same hits over a range of thresholds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from domsieve import defaults
from domsieve.clustering.consistency import build_reference, compute_scores, count_clusters, match_reference
from domsieve.clustering.linkage import cluster_network
from domsieve.clustering.result import Families
from domsieve.core.assignments import Assignments
from domsieve.core.clustering import Clustering
from domsieve.core.notes import Notes
from domsieve.util.parallel import track_progress

_THRESHOLD_FACTORS = (0.25, 0.5, 0.75, 1.5, 2, 3, 5)


def sweep_thresholds(
    families: Families,
    thresholds: Sequence[float] = (),
    *,
    methods: Sequence[defaults.ClusterMethod] = (),
    reference: Assignments | Clustering | None = None,
    domain_evalue: float | None = None,
) -> pd.DataFrame:
    """Recluster at other thresholds, with the criterion and the other parameters of `families`.

    Args:
        families: From `cluster_proteins`. Its method and threshold are always included.
        thresholds: Defaults to a range that suits the criterion.
        methods: Additional methods to compare.
        reference: Domain assignments or curated families, to score each clustering as `score_clusterings` does.
        domain_evalue: The `max_evalue` of `score_clusterings`.

    Returns:
        `method criterion threshold chosen clusters singletons largest`, and with a reference
        `cdc precision recall f`. Thresholds are sorted from permissive to strict. ``attrs["notes"]`` records how the
        reference was filtered and matched.

    Raises:
        InputError: A threshold is out of range, or the identifiers of `reference` do not match.
    """
    baseline, protein_index = families.parameters, families.network.protein_index
    thresholds = (
        thresholds
        or defaults.SWEEPS.get(baseline.criterion)
        or [baseline.threshold * factor for factor in _THRESHOLD_FACTORS]
    )
    ordered = sorted(
        {float(value) for value in (*thresholds, baseline.threshold)}, reverse=baseline.criterion == "evalue"
    )
    settings = product(dict.fromkeys([baseline.method, *methods]), ordered)
    parameter_sets = [replace(baseline, method=method, threshold=threshold) for method, threshold in settings]
    notes: Notes = {}
    if reference is not None:
        truth = build_reference(reference, domain_evalue)
        matched = match_reference(
            protein_index.rows.select(["protein", "genome"]).to_pandas(), truth, "ignore", "of the hits"
        )
        notes = truth.notes | matched.notes

    rows = []
    for parameters in track_progress(parameter_sets, "Sweeping thresholds", len(parameter_sets)):
        labels = (families.labels if parameters == baseline else cluster_network(families.network, parameters)[0]).take(
            protein_index.node
        )
        row = {
            "method": parameters.method,
            "criterion": parameters.criterion,
            "threshold": parameters.threshold,
            "chosen": parameters == baseline,
        }
        if reference is None:
            rows.append(row | count_clusters(np.bincount(labels)))
        else:
            rows.append(row | compute_scores(matched.rows.assign(cluster=labels), matched.absent, truth)[0])
    table = pd.DataFrame(rows).drop(columns=["annotated", "missing"], errors="ignore")
    table.attrs["notes"] = notes
    return table
