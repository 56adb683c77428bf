"""Evaluation of clusterings against domain architectures or curated families."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from domsieve import defaults
from domsieve.core.assignments import Assignments
from domsieve.core.clustering import Clustering
from domsieve.core.domains import select_significant_domains
from domsieve.core.notes import Notes
from domsieve.errors import InputError, format_counted_list, format_list, validate_choice
from domsieve.matching.identifiers import find_identifiers
from domsieve.matching.match_rate import validate_match_rate
from domsieve.matching.names import match_names
from domsieve.util.arrays import find_run_starts
from domsieve.util.typing import IndexArray

_MAX_LISTED_CLASSES = 3
_DECIMALS = 6

_MAX_CONFLICT_FRACTION = 0.1  # of the reference's proteins; more conflicts indicate a misread file


@dataclass(frozen=True, eq=False)
class Consistency:
    """The result of `score_clusterings`. Its tables are those that `domsieve consistency` writes."""

    scores: pd.DataFrame
    """`clustering clusters singletons largest cdc precision recall f annotated missing`."""
    inconsistent: pd.DataFrame
    """`clustering cluster size annotated cdc precision misplaced classes commonest`: mixed clusters, worst first."""
    notes: Notes


@dataclass(frozen=True, eq=False)
class Reference:
    """The ground truth: the domain architecture or the curated family of each protein."""

    proteins: pd.DataFrame
    """`protein genome architecture`, the last as an index into `architectures`."""
    architectures: list[tuple[str, ...]]
    """Ordered domain families. A curated family is an architecture of length 1."""
    has_domains: bool
    notes: Notes

    @cached_property
    def classes(self) -> tuple[IndexArray, list[str]]:
        """The class index of each architecture, with tandem repeats collapsed, and the class names."""
        collapsed = [" ~ ".join(domain for domain, _ in groupby(domains)) for domains in self.architectures]
        names, codes = np.unique(np.array(collapsed, object), return_inverse=True)
        return codes, names.tolist()


@dataclass(frozen=True, eq=False)
class ReferenceMatch:
    """A clustering joined to a `Reference`."""

    rows: pd.DataFrame
    """The clustering's rows with their `architecture`; -1 where there is none."""
    absent: IndexArray
    """The architectures of the annotated proteins that count as singletons."""
    notes: Notes


def score_clusterings(
    clusterings: Mapping[str, Clustering],
    reference: Assignments | Clustering,
    *,
    max_evalue: float | None = None,
    missing: defaults.MissingPolicy = defaults.MISSING_POLICY,
) -> Consistency:
    """Score each clustering by Cluster Domain Consistency (CDC) and by B-cubed precision, recall and F.

    An annotated protein's precision is the fraction of its cluster that is in its class; its recall is the fraction of
    its class that is in its cluster. A class is a curated family, or an architecture with tandem repeats collapsed.

    Args:
        clusterings: The clusterings, by name.
        reference: Domain assignments, or curated families, for which CDC is undefined.
        max_evalue: Maximum E-value of a domain; further copies on the same protein count up to 1. By default 0.001 for
            the raw output of HMMER or BLAST, and no limit for other sources or curated hits.
        missing: How to treat annotated proteins that a clustering lacks: as ``singletons``, which MCL and OrthoFinder
            omit, or ``ignore`` them. ``auto`` is ``singletons``, but raises an error if most proteins are missing.

    Returns:
        One row of scores, from 0 to 1, per clustering, and the clusters that mix classes.

    Raises:
        InputError: The identifiers do not match, or a clustering has a protein in two clusters.

    References:
        A. Bagga and B. Baldwin (1998), Entity-based cross-document coreferencing using the vector space model.

    >>> def make_clustering(*clusters):
    ...     return Clustering.from_frame(pd.DataFrame({"protein": list("abcd"), "cluster": clusters}))
    >>> result = score_clusterings({"one": make_clustering(1, 1, 1, 1)}, make_clustering(1, 1, 2, 2))
    >>> result.scores[["precision", "recall"]]
       precision  recall
    0        0.5     1.0
    """
    validate_choice("missing", missing, get_args(defaults.MissingPolicy))
    if not clusterings:
        raise InputError("There is no clustering to score. Provide at least one.")
    truth = build_reference(reference, max_evalue)
    scores, mixed = [], []
    notes: Notes = {}
    for name, clustering in sorted(clusterings.items()):
        matched = match_reference(clustering.to_frame(), truth, missing, name)
        row, clusters = compute_scores(matched.rows, matched.absent, truth)
        scores.append({"clustering": name} | row)
        mixed.append(_tabulate_mixed_clusters(name, clusters, matched.rows, truth))
        notes |= {f"{name}: {item}": value for item, value in (clustering.notes | matched.notes).items()}
    table = pd.DataFrame(scores)
    best = table.iloc[int(table["f"].argmax())]
    headline: Notes = {"highest F": f"{best['clustering']} ({best['f']:.3f})", "clusterings": len(table)}
    return Consistency(table, pd.concat(mixed, ignore_index=True), headline | notes | truth.notes)


def build_reference(source: Assignments | Clustering, max_evalue: float | None) -> Reference:
    if isinstance(source, Clustering):
        rows = source.to_frame()
        codes, names = pd.factorize(rows["cluster"], sort=True)
        proteins = rows[["protein", "genome"]].assign(architecture=codes)
        return Reference(proteins, [(name,) for name in names], False, {"curated families": len(names)})

    hits, notes = select_significant_domains(source, max_evalue)
    starts = _find_protein_starts(hits)
    domains = hits["family"].astype("str").tolist()
    architectures = [tuple(domains[start:end]) for start, end in zip(starts, [*starts[1:], len(hits)], strict=True)]
    architecture_index = {architecture: index for index, architecture in enumerate(sorted(set(architectures)))}
    proteins = (
        hits.iloc[starts][["protein", "genome"]]
        .astype("str")
        .assign(architecture=[architecture_index[architecture] for architecture in architectures])
    )
    if hits["start"].isna().any():
        notes["order of domains"] = "by name, where the assignments have no positions"
    return Reference(proteins, list(architecture_index), True, notes | source.notes)


def match_reference(rows: pd.DataFrame, truth: Reference, missing: defaults.MissingPolicy, name: str) -> ReferenceMatch:
    """Join `rows` to the reference by protein, and also by genome if both name the same genomes."""
    if len(repeated := rows.loc[rows.duplicated(["protein", "genome"]), "protein"]):
        raise InputError(
            f"The clustering {name!r} has {format_list(repeated.unique(), 3)} in several clusters. "
            "Keep one row for each, add a genome column if they are different proteins, or check `format`."
        )
    notes: Notes = {}
    genomes = truth.proteins["genome"].dropna().unique()
    genome_map = match_names(rows["genome"].dropna().unique(), genomes)
    is_ambiguous = len(genomes) > 1 or rows["protein"].duplicated().any()
    by_genome = is_ambiguous and len(genome_map) == min(len(genomes), rows["genome"].nunique()) > 0
    keys = ["protein", "genome"] if by_genome else ["protein"]
    annotations = truth.proteins.drop_duplicates([*keys, "architecture"])
    if (is_conflicting := annotations.duplicated(keys, keep=False)).any():
        conflicts = sorted(set(annotations.loc[is_conflicting, "protein"]))
        if len(conflicts) > max(_MAX_CONFLICT_FRACTION * annotations["protein"].nunique(), 2):
            raise InputError(
                f"The reference has conflicting rows for {len(conflicts):,} proteins: {format_list(conflicts, 3)}. "
                "If its rows are domains, add the header 'protein family'. If they are of different genomes, use "
                "the clustering's genome names (`domains_manifest`)."
            )
        notes["proteins left out: the reference has two answers"] = format_counted_list(conflicts)
        annotations = annotations[~is_conflicting]

    identifiers = pa.array(annotations["protein"].unique(), pa.string())
    identifier_index = find_identifiers(pa.array(rows["protein"].tolist(), pa.string()), identifiers)
    matched_ids = {
        "protein": identifiers.take(pa.array(identifier_index, mask=identifier_index < 0)).to_pandas(),
        "genome": rows["genome"].map(genome_map),
    }
    reference_index = pd.MultiIndex.from_frame(annotations[keys]).get_indexer(
        pd.MultiIndex.from_frame(pd.DataFrame(matched_ids)[keys])
    )
    is_absent = ~np.isin(np.arange(len(annotations)), reference_index)
    absent = annotations.loc[is_absent, "protein"]
    if rows.empty:
        raise InputError(f"The clustering {name!r} has no proteins.")
    validate_match_rate(
        rows["protein"][reference_index < 0],
        len(rows),
        annotations["protein"],
        description=f"proteins of the clustering {name!r}",
        known_label="the reference",
        allow_subset=not annotations.empty,
    )
    if missing == "auto" and 2 * len(absent) > len(annotations):
        raise InputError(
            f"The clustering {name!r} lacks {len(absent):,} of the {len(annotations):,} annotated proteins. "
            "Set `missing` to 'singletons' if they were left unclustered, or to 'ignore' if they were not input."
        )
    if len(absent):
        treatment = "ignored" if missing == "ignore" else "scored as singletons"
        notes[f"annotated proteins not in it, {treatment}"] = format_counted_list(absent.sort_values(), 3)
    architectures = annotations["architecture"].to_numpy()
    singleton_architectures = architectures[is_absent & (missing != "ignore")]
    return ReferenceMatch(
        rows.assign(architecture=np.where(reference_index < 0, -1, architectures[reference_index])),
        singleton_architectures,
        notes,
    )


def compute_scores(rows: pd.DataFrame, absent: IndexArray, truth: Reference) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return the scores of the whole clustering, and a table of those of each cluster with annotated proteins."""
    class_index, _ = truth.classes
    annotated = rows[rows["architecture"] >= 0]
    contingency = (
        annotated.assign(class_id=class_index[annotated["architecture"]]).groupby(["cluster", "class_id"]).size()
    )
    class_sizes = np.bincount(class_index[np.concatenate([annotated["architecture"], absent])])
    annotated_counts = contingency.groupby("cluster").sum()
    purity = (contingency**2).groupby("cluster").sum() / annotated_counts
    total = len(annotated) + len(absent)
    precision = (purity.sum() + len(absent)) / total
    recall_sum = (contingency**2 / class_sizes[contingency.index.get_level_values("class_id")]).sum()
    recall = (recall_sum + (1 / class_sizes[class_index[absent]]).sum()) / total

    sizes = rows["cluster"].value_counts()
    clusters = pd.DataFrame({"size": sizes.reindex(annotated_counts.index), "annotated": annotated_counts})
    clusters["cdc"] = _compute_cdc_by_cluster(annotated, truth) if truth.has_domains else np.nan
    clusters["precision"] = purity / annotated_counts
    clusters["misplaced"] = annotated_counts - contingency.groupby("cluster").max()
    clusters["classes"] = contingency.groupby("cluster").size()
    measures = {"cdc": clusters["cdc"].mean(), "precision": precision, "recall": recall}
    measures["f"] = 2 * precision * recall / (precision + recall)
    row = count_clusters(sizes.to_numpy()) | {name: round(float(value), _DECIMALS) for name, value in measures.items()}
    return row | {"annotated": total, "missing": len(absent)}, clusters.round(_DECIMALS)


def count_clusters(sizes: NDArray[np.integer]) -> dict[str, Any]:
    return {"clusters": np.count_nonzero(sizes), "singletons": np.count_nonzero(sizes == 1), "largest": sizes.max()}


def compute_pair_cdc(first: Sequence[str], second: Sequence[str]) -> float:
    """Return twice the longest common subsequence (LCS) of two architectures, divided by their summed lengths.

    >>> compute_pair_cdc(["SH3", "SH2", "kinase"], ["SH2", "kinase"])
    0.8
    """
    packed = _PackedArchitectures()
    packed.add_architecture(first)
    return 2 * packed.sum_lcs_lengths(second) / (len(first) + len(second))


def compute_cluster_cdc(counts: Mapping[tuple[str, ...], int]) -> float:
    """Return the mean pairwise CDC of a cluster, given its protein count per architecture.

    >>> compute_cluster_cdc({("a",): 2, ("b",): 1}) == 1 / 3
    True
    """
    total = sum(count * (count - 1) / 2 for count in counts.values())
    # Architectures of equal length and count have equal weight, so each such group is compared in one operation.
    groups = defaultdict[tuple[int, int], _PackedArchitectures](_PackedArchitectures)
    groups_by_domain = defaultdict[str, set[tuple[int, int]]](set)
    for domains, count in counts.items():
        for length, other_count in sorted({key for domain in domains for key in groups_by_domain[domain]}):
            lcs_sum = groups[length, other_count].sum_lcs_lengths(domains)
            total += count * other_count * 2 * lcs_sum / (length + len(domains))
        groups[len(domains), count].add_architecture(domains)
        for domain in domains:
            groups_by_domain[domain].add((len(domains), count))
    protein_count = sum(counts.values())
    return total / (protein_count * (protein_count - 1) / 2)


def _find_protein_starts(hits: pd.DataFrame) -> IndexArray:
    return find_run_starts(hits.groupby(["genome", "protein"], observed=True, sort=False).ngroup().to_numpy())


class _PackedArchitectures:
    """Architectures packed into the bits of one integer. A zero bit after each stops carry propagation."""

    def __init__(self) -> None:
        self.filled = 0
        self.positions: dict[str, int] = {}

    def add_architecture(self, domains: Sequence[str]) -> None:
        start = self.filled.bit_length() + 1
        self.filled |= ((1 << len(domains)) - 1) << start
        for index, domain in enumerate(domains, start):
            self.positions[domain] = self.positions.get(domain, 0) | 1 << index

    def sum_lcs_lengths(self, domains: Sequence[str]) -> int:
        """Sum the LCS lengths of `domains` and each packed architecture, by Hyyrö's bit-parallel recurrence."""
        row = self.filled
        for domain in domains:
            if matched := row & self.positions.get(domain, 0):
                row = ((row + matched) | (row ^ matched)) & self.filled
        return (row ^ self.filled).bit_count()


def _compute_cdc_by_cluster(annotated: pd.DataFrame, truth: Reference) -> "pd.Series[float]":
    counts = annotated.groupby(["cluster", "architecture"]).size()
    clusters = defaultdict[Any, dict[tuple[str, ...], int]](dict)
    for (cluster, architecture), count in zip(counts.index, counts.tolist(), strict=True):
        clusters[cluster][truth.architectures[architecture]] = count
    scores = {
        cluster: compute_cluster_cdc(architecture_counts)
        for cluster, architecture_counts in clusters.items()
        if sum(architecture_counts.values()) > 1
    }
    return pd.Series(scores, dtype=float)


def _tabulate_mixed_clusters(name: str, clusters: pd.DataFrame, rows: pd.DataFrame, truth: Reference) -> pd.DataFrame:
    mixed = clusters[clusters["classes"] > 1]
    class_index, class_names = truth.classes
    members = rows[(rows["architecture"] >= 0) & rows["cluster"].isin(mixed.index)]
    counts = members.assign(class_id=class_index[members["architecture"]]).groupby(["cluster", "class_id"]).size()
    descriptions = defaultdict[str, list[str]](list)
    commonest = counts.sort_values(ascending=False, kind="stable").groupby("cluster").head(_MAX_LISTED_CLASSES)
    for (cluster, class_id), count in zip(commonest.index, commonest.tolist(), strict=True):
        descriptions[cluster].append(f"{class_names[class_id]} ({count})")
    mixed = mixed.assign(commonest=pd.array(["; ".join(descriptions[cluster]) for cluster in mixed.index], "str"))
    order = ["cdc" if truth.has_domains else "precision", "misplaced", "cluster"]
    table = mixed.rename_axis("cluster").reset_index().sort_values(order, ascending=[True, False, True])
    table.insert(0, "clustering", name)
    return table
