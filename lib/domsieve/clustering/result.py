"""The result of protein clustering, and its tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domsieve import defaults
from domsieve.clustering.criteria import ClusteringParameters
from domsieve.clustering.gene_models import find_suspects
from domsieve.clustering.linkage import ProteinNetwork
from domsieve.core.clustering import Clustering
from domsieve.core.notes import Notes
from domsieve.core.proteins import find_common_products
from domsieve.errors import InputError, format_list
from domsieve.matching.members import make_unique_labels
from domsieve.util.arrays import find_run_starts, find_unique
from domsieve.util.typing import BoolArray, Float64Array, IndexArray, Int32Array

_SUSPECT_COLUMNS = ("protein", "genome", "cluster", "suspect", "length", "family_length", "relatives", "reason")


@dataclass(frozen=True, eq=False)
class Families:
    """The result of `cluster_proteins`. Its tables are those that `domsieve cluster` writes."""

    network: ProteinNetwork
    parameters: ClusteringParameters
    labels: Int32Array
    reclustered: BoolArray
    """Per node, like `labels`."""
    input_notes: Notes = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{len(self._sizes):,} families of {len(self._rows):,} proteins>"

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """`protein cluster genome`, and `product` if any is known: every protein once. F1 is the largest family."""
        has_products = self._rows["product"].null_count < len(self._rows)
        columns = ["protein", "cluster", "genome", *(["product"] if has_products else [])]
        frame: pd.DataFrame = self._rows.select(columns).to_pandas(use_threads=False)
        return frame

    @cached_property
    def clustering(self) -> Clustering:
        """`clusters` as input for `score_clusterings`."""
        return Clustering.from_arrow(self._rows)

    @cached_property
    def families(self) -> pd.DataFrame:
        """`cluster size representative min_identity mean_identity reclustered genomes`, and `product` if known.

        The representative has the strongest links to the rest. A pair without a hit has identity 0.
        """
        graph, protein_index, family = self.network.graph, self.network.protein_index, self._family
        is_internal = family.take(graph.a) == family.take(graph.b)
        weights = graph.strength * is_internal
        centrality = np.bincount(graph.a, weights, graph.size) + np.bincount(graph.b, weights, graph.size)
        order = np.lexsort((-protein_index.lengths, -centrality.round(6), family))
        representative = order[find_run_starts(family[order])]
        min_identity, mean_identity = self._summarise_identities(is_internal)
        genome = self._rows["genome"].combine_chunks().dictionary_encode(null_encoding="encode").indices.to_numpy()
        genomes = np.bincount(find_unique(self._rows["family"].to_numpy().astype(np.int64) << 32 | genome) >> 32)
        table = pd.DataFrame(
            {
                "cluster": self._names.to_pandas(),
                "size": self._sizes,
                "representative": protein_index.get_column("protein").take(representative).to_pandas(),
                "min_identity": min_identity.round(3),
                "mean_identity": mean_identity.round(3),
                "reclustered": self.reclustered[representative],
                "genomes": pd.arrays.IntegerArray(genomes, np.full(len(genomes), not self._genomes)),
            }
        )
        if "product" in self.clusters:
            table["product"] = find_common_products(
                self.clusters["cluster"], self.clusters["product"], table["cluster"]
            )
        return table

    @cached_property
    def suspects(self) -> pd.DataFrame:
        """`protein genome cluster suspect length family_length relatives reason`: possibly incorrect gene models."""
        network = self.network
        if network.composites is None:
            return pd.DataFrame(columns=_SUSPECT_COLUMNS, dtype="str")
        is_eligible = np.zeros(len(self.labels), bool)
        is_eligible[self._rows["node"].to_numpy()[self._is_longest_isoform]] = True
        node_suspects = find_suspects(
            network.protein_index, network.pairs, network.composites, self._family, self._names.to_pylist(), is_eligible
        )
        suspect_index = np.full(len(self.labels), -1)
        suspect_index[node_suspects["node"].to_numpy()] = np.arange(len(node_suspects))
        suspect_index = suspect_index[self._rows["node"].to_numpy()]
        rows = self.clusters[suspect_index >= 0].reset_index(drop=True)
        table: pd.DataFrame = rows.join(node_suspects.iloc[suspect_index[suspect_index >= 0]].reset_index(drop=True))
        return table[list(_SUSPECT_COLUMNS)]

    @cached_property
    def counts(self) -> pd.DataFrame | None:
        """The family-by-genome matrix of gene counts, which `read_assignments` reads; None for under two genomes."""
        if len(self._genomes) < 2:
            return None
        rows = self._rows.filter(pc.is_valid(self._rows["genome"]))
        genes = pa.table({"family": rows["family"], "genome": rows["genome"], "gene": _get_gene_keys(rows)})
        genes = genes.group_by(genes.column_names).aggregate([])
        counts = np.zeros((len(self._sizes), len(self._genomes)), np.int32)
        genome = pc.index_in(genes["genome"], pa.array(self._genomes))
        np.add.at(counts, (genes["family"].to_numpy(), genome.to_numpy()), 1)
        table = pd.DataFrame(counts, columns=self._genomes)
        table.insert(0, "family", self._names.to_pandas(), allow_duplicates=True)
        return table

    def sequences(self, min_size: int = defaults.MIN_FASTA_FAMILY_SIZE) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield the name and the sequences, by identifier, of each family with at least `min_size` proteins.

        An identifier that occurs in several genomes of a family becomes ``genome|identifier``.

        Raises:
            InputError: A member has no sequence.
        """
        rows = self._rows.slice(0, self._sizes[self._sizes >= min_size].sum())
        if rows["sequence"].null_count:
            missing = format_list(rows["protein"].filter(rows["sequence"].is_null()), 3)
            raise InputError(f"No sequence is available for {missing}. Provide their FASTA.")
        members = zip(*(rows[name].to_pylist() for name in ("protein", "genome", "sequence")), strict=True)
        for cluster, size in zip(self._names.to_pylist(), self._sizes[self._sizes >= min_size], strict=False):
            names, genomes, sequences = zip(*islice(members, size), strict=True)
            labels = make_unique_labels(list(zip(names, genomes, strict=True)), all_or_none=True)
            yield (
                cluster,
                {"_".join(label.split()): sequence for label, sequence in zip(labels, sequences, strict=True)},
            )

    @cached_property
    def notes(self) -> Notes:
        """The lines of summary.tsv."""
        notes: Notes = {
            "proteins": len(self._rows),
            "clusters": len(self._sizes),
            "singletons": int(np.count_nonzero(self._sizes == 1)),
            "largest cluster": int(self._sizes[0]),
        }
        if self.network.composites is None:
            notes["suspect gene models"] = "not sought: that needs hits with start and end positions"
        else:
            kinds = self.suspects["suspect"].tolist()
            notes |= {f"suspects: {kind}": kinds.count(kind) for kind in ("fragment", "fusion", "overextended")}
        if self._genomes:
            notes["genomes"] = len(self._genomes)
        return notes | self.parameters.notes | self.input_notes

    @cached_property
    def _family(self) -> Int32Array:
        """Each node's family, numbered from the largest down."""
        sizes = np.bincount(self.labels.take(self.network.protein_index.node), minlength=len(self.labels))
        return np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32).take(self.labels)

    @cached_property
    def _sizes(self) -> IndexArray:
        return np.bincount(self._family.take(self.network.protein_index.node))

    @cached_property
    def _names(self) -> pa.Array:
        numbers = pa.array(np.arange(1, len(self._sizes) + 1)).cast(pa.string())
        return pc.binary_join_element_wise("F", pc.ascii_lpad(numbers, len(str(len(numbers))), "0"), "")

    @cached_property
    def _rows(self) -> pa.Table:
        """The rows of the protein index with `node`, `family` and `cluster`, sorted by family."""
        protein_index = self.network.protein_index
        family = self._family.take(protein_index.node)
        columns = {"node": protein_index.node, "family": family, "cluster": self._names.take(family)}
        rows = pa.table(dict(zip(protein_index.rows.column_names, protein_index.rows.columns, strict=True)) | columns)
        return rows.take(np.argsort(family, kind="stable"))

    @cached_property
    def _genomes(self) -> list[str]:
        return sorted(self._rows["genome"].unique().drop_null().to_pylist())

    @cached_property
    def _is_longest_isoform(self) -> BoolArray:
        """A mask of `_rows`. Shorter isoforms are excluded from the search for suspect gene models."""
        rows = self._rows
        if rows["gene"].null_count == len(rows):
            return np.ones(len(rows), bool)
        keys = pc.binary_join_element_wise(rows["genome"], _get_gene_keys(rows), "\t", null_handling="replace")
        gene = keys.combine_chunks().dictionary_encode().indices.to_numpy()
        order = np.lexsort((-self.network.protein_index.lengths[rows["node"].to_numpy()], gene))
        return np.isin(np.arange(len(rows)), order[find_run_starts(gene[order])])

    def _summarise_identities(self, is_internal: BoolArray) -> tuple[Float64Array, Float64Array]:
        """Return each family's minimum and mean pairwise identity. Copies that share a node are identical."""
        pairs, family_count = self.network.pairs, len(self._sizes)
        if "identity" not in pairs.measures:
            return np.full(family_count, np.nan), np.full(family_count, np.nan)
        link_family, identity = self._family.take(pairs.a[is_internal]), pairs.measures["identity"][is_internal]
        node_counts = np.bincount(self._family)
        pair_counts = node_counts * (node_counts - 1) // 2
        min_identity = np.full(family_count, 100, np.float32)
        np.minimum.at(min_identity, link_family, identity)
        min_identity[np.bincount(link_family, minlength=family_count) < pair_counts] = 0
        mean_identity = np.divide(
            np.bincount(link_family, identity, family_count),
            pair_counts,
            out=np.full(family_count, 100.0),
            where=pair_counts > 0,
        )
        return np.where(self._sizes > 1, min_identity.astype(np.float64), np.nan), np.where(
            self._sizes > 1, mean_identity, np.nan
        )


def _get_gene_keys(rows: pa.Table) -> pa.ChunkedArray:
    """Return each row's gene, or a key derived from the protein if it has none."""
    return pc.coalesce(rows["gene"], pc.binary_join_element_wise("\t", rows["protein"], ""))
