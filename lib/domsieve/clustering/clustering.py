"""Entry point of protein clustering: from all-against-all hits to families."""

import numpy as np
import pandas as pd
import pyarrow as pa

from domsieve import defaults
from domsieve.clustering.criteria import (
    compute_link_strengths,
    extract_self_scores,
    resolve_parameters,
    validate_filters,
)
from domsieve.clustering.gene_models import find_composites
from domsieve.clustering.linkage import ProteinNetwork, cluster_network
from domsieve.clustering.pairs import merge_hits_by_pair
from domsieve.clustering.protein_index import build_protein_index
from domsieve.clustering.result import Families
from domsieve.core.hits import Hits, warn_if_capped, warn_if_one_sided
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.errors import warn


def cluster_proteins(
    hits: Hits,
    proteins: Proteins | None = None,
    *,
    method: defaults.ClusterMethod = defaults.CLUSTER_METHOD,
    criterion: defaults.Criterion | None = None,
    threshold: float | None = None,
    max_evalue: float | None = None,
    min_coverage: float = defaults.MIN_COVERAGE,
    min_identity: float | None = None,
    identity_floor: float | None = None,
    min_lek: float = defaults.MIN_LEK,
    genes: pd.DataFrame | pa.Table | None = None,
) -> Families:
    """Cluster proteins into families of full-length homologues, from an all-against-all search.

    Time and memory are roughly linear in the number of hits. The result does not depend on the row order.

    Args:
        hits: From `read_hits` or `search_proteins`.
        proteins: The searched sequences. They supply proteins without hits, exact lengths, self scores and genomes.
        method: ``sl-al`` is single linkage, then average linkage within each cluster that has a pair below `threshold`.
        criterion: The measure of link strength. ``covered`` (SL-AL's default) is percent identity times the coverage
            of both proteins; ``evalue`` is the default of the other methods; ``weighted`` is the score divided by the
            longer protein's self score; ``global`` is the global alignment score per residue; ``score`` is the input's.
        threshold: The maximum E-value for ``evalue``, otherwise the minimum strength. Each criterion has a default.
        max_evalue: Hits with a larger E-value are discarded. Defaults to 0.001, or to `threshold` if that is larger.
        min_coverage: Pairs that cover a smaller fraction of the shorter protein are discarded.
        min_identity: Clusters with a pair below this percent identity are reclustered by average linkage on identity.
            This is SL-AL as published; `criterion` and `threshold` then apply to its first step.
        identity_floor: Clusters are split until every pair has a hit of at least this percent identity.
        min_lek: For fractional linkage, the minimum Dice coefficient of two proteins' match lists.
        genes: From `read_genes`, or a table with the columns `protein`, `gene` and optionally `genome`.
            Isoforms count once and are not reported as fragments.

    Returns:
        The families. Every protein of `hits` and `proteins` is in exactly one.

    Raises:
        InputError: A parameter is out of range or needs a column that `hits` lacks, or `hits` and `proteins` differ.

    References:
        C. Elsik, Protein clustering to assemble families of homeomorphic proteins (lecture slides).
    """
    if max_evalue is None:
        is_evalue = criterion in (None, "evalue") and threshold is not None and threshold < 1
        max_evalue = max(defaults.HIT_MAX_EVALUE, threshold if is_evalue and threshold else 0)
    validate_filters(hits, max_evalue, min_coverage)
    parameters = resolve_parameters(
        hits, method, criterion, threshold, max_evalue, min_identity, identity_floor, min_lek
    )
    if isinstance(genes, pd.DataFrame):
        genes = pa.table({name: pa.array(genes[name].astype("str"), pa.string()) for name in genes})
    protein_index = build_protein_index(hits, proteins, genes)
    warn_if_capped(hits)
    warn_if_one_sided(hits)
    notes = _summarise_filters(hits, max_evalue, min_coverage) | hits.notes | protein_index.notes
    if method == "sl-al" and (criterion, threshold, min_identity) == (None,) * 3 and parameters.criterion != "covered":
        warn(f"The hits lack identities or positions, so SL-AL uses {parameters.criterion!r} and may over-merge.")
    if proteins is None:
        notes["without the FASTA"] = "proteins that have no hit at all are missing"
    self_scores = extract_self_scores(hits, protein_index) if parameters.criterion == "weighted" else np.zeros(0)
    pairs = merge_hits_by_pair(hits, protein_index, max_evalue, min_coverage)
    del hits  # frees the largest allocation, unless the caller holds a reference

    graph = pairs.to_graph(compute_link_strengths(parameters.criterion, pairs, protein_index, self_scores))
    composites = find_composites(pairs, protein_index.lengths) if "shorter_coverage" in pairs.measures else None
    network = ProteinNetwork(protein_index, pairs, graph, composites)
    return Families(
        network, parameters, *cluster_network(network, parameters), {"pairs of proteins used": len(pairs)} | notes
    )


def _summarise_filters(hits: Hits, max_evalue: float, min_coverage: float) -> Notes:
    notes: Notes = {"hits": len(hits)}
    if "evalue" in hits.measures:
        notes["largest E-value used"] = f"{max_evalue:g}"
        notes["hits left out: larger E-value"] = int(np.count_nonzero(hits.measures["evalue"] > max_evalue))
    return notes | {"least coverage of the shorter protein": f"{min_coverage:g}"}
