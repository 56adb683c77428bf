"""The result of orthology inference, and its tables of orthologues and paralogues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve.core.notes import Notes
from domsieve.core.proteins import find_common_products
from domsieve.core.tree import Tree
from domsieve.errors import InputError
from domsieve.matching.identifiers import match_identifier
from domsieve.matching.names import format_near_matches
from domsieve.orthology.families import FamilyMember
from domsieve.orthology.gene_tree import ORTHOLOG, GeneTree
from domsieve.orthology.orthogroups import Orthogroups
from domsieve.util.typing import BoolArray, IndexArray, Int32Array

_PAIR_TYPES = ("one-to-one", "one-to-many", "many-to-one", "many-to-many")


class PairIndices(NamedTuple):
    """Pairs of family members, as indices into the list of members."""

    a: Int32Array
    b: Int32Array
    relations: NDArray[np.int8]
    """As in `GeneTree.compute_relations`."""


@dataclass(frozen=True, eq=False)
class Orthologs:
    """The result of `orthologs_from_alignments`, `orthologs_from_trees` or `reciprocal_best_hits`."""

    method: str
    _members: Sequence[FamilyMember]
    _pairs: PairIndices
    _notes: Notes
    trees: Mapping[str, GeneTree] = field(default_factory=dict)
    species_tree: Tree | None = None
    """The species tree that was provided or estimated."""
    orthogroups: Orthogroups | None = None
    """None for reciprocal best hits."""

    def __repr__(self) -> str:
        return f"<{len(self._orthologs[0]):,} pairs of orthologues among {len(self._members):,} proteins>"

    @cached_property
    def notes(self) -> Notes:
        notes: Notes = {"method": self.method, "pairs of orthologues": len(self._orthologs[0])}
        if paralog_count := len(self._pairs.a) - len(self._orthologs[0]):
            notes["pairs of paralogues"] = paralog_count
        notes |= {
            "proteins": len(self._members),
            "proteins with an orthologue": int(np.count_nonzero(self.proteins["orthologs"])),
            "species": len(self._columns["species"].categories),
        }
        if isoform_count := sum(member.is_isoform for member in self._members):
            notes["isoforms left to their gene's longest"] = isoform_count
        return notes | (self.orthogroups.notes if self.orthogroups else {}) | self._notes

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """`protein_a protein_b species_a species_b relation method family type consistency`.

        `consistency` is the score of the duplication that separates two paralogues. `product_a` and `product_b` follow
        if any product is known.
        """
        a, b, relations = self._pairs
        is_paralog = relations != ORTHOLOG
        types = np.full(len(a), -1, np.int8)
        many_b, many_a = np.split(self._partner_counts[1] > 1, 2)
        types[~is_paralog] = 2 * many_a + many_b
        columns = self._columns
        table = pd.DataFrame(
            {
                "protein_a": columns["protein"][a],
                "protein_b": columns["protein"][b],
                "species_a": columns["species"][a],
                "species_b": columns["species"][b],
                "relation": _make_categorical(is_paralog.view(np.int8), ("ortholog", "paralog")),
                "method": _make_categorical(np.zeros(len(a), np.int8), (self.method,)),
                "family": columns["family"][a],
                "type": _make_categorical(types, _PAIR_TYPES),
                "consistency": np.where(is_paralog, relations / 100, np.nan),
            }
        )
        if "product" in columns:
            table["product_a"], table["product_b"] = columns["product"][a], columns["product"][b]
        return table

    @cached_property
    def proteins(self) -> pd.DataFrame:
        """`protein species family gene representative orthologs`, for each protein of each family; then `product`."""
        table = pd.DataFrame(self._columns).astype("str")
        table["gene"] = pd.Series([member.protein.gene or None for member in self._members], dtype="str")
        table["representative"] = [member.representative.name for member in self._members]
        counts = np.bincount(np.concatenate(self._orthologs), minlength=len(table))
        member_indices = {member[:2]: index for index, member in enumerate(self._members)}
        table["orthologs"] = counts[[member_indices[member.family, member.representative] for member in self._members]]
        if "product" in table:
            table["product"] = table.pop("product")
        return table

    @cached_property
    def families(self) -> pd.DataFrame:
        """`family proteins species duplications ortholog_pairs`, for each family of several genes; then `product`."""
        genes = self.proteins[self._is_representative]
        table = genes.groupby("family", as_index=False).agg(
            proteins=("protein", "size"), species=("species", "nunique")
        )
        table = table[table["proteins"] > 1].reset_index(drop=True)
        extra_copies = zip(table["family"], table["proteins"] - table["species"], strict=True)
        table["duplications"] = [
            self.trees[name].duplications if name in self.trees else count for name, count in extra_copies
        ]
        pair_counts = pd.Series(self._columns["family"][self._orthologs[0]]).value_counts()
        table["ortholog_pairs"] = pair_counts.reindex(table["family"]).to_numpy()
        if "product" in genes:
            table["product"] = find_common_products(genes["family"], genes["product"], table["family"])
        return table

    @cached_property
    def shared(self) -> pd.DataFrame:
        """Species by species: how many of the row's proteins have an orthologue in the column's."""
        species = self._columns["species"]
        count = len(species.categories)
        members, others = np.divmod(self._partner_counts[0], count)
        cells = np.bincount(species.codes[members].astype(np.intp) * count + others, minlength=count**2)
        return pd.DataFrame(cells.reshape(count, count), species.categories, species.categories)

    def find_members(self, protein: str) -> list[FamilyMember]:
        """Find a protein by its identifier or accession, in each species and family that has it."""
        return [self._members[index] for index in match_identifier(protein, self.proteins["protein"].tolist())]

    def find_tree(self, family: str) -> GeneTree:
        """Find a gene tree by the name of its family, or by the identifier or accession of one of its proteins."""
        for name in (family, *(member.family for member in self.find_members(family))):
            if name and name in self.trees:
                return self.trees[name]
        known = [*self.trees, *self.proteins["protein"]]
        raise InputError(f"No gene tree has the name or the protein {format_near_matches([family], known)}.")

    def list_orthologs(self, proteins: Sequence[str]) -> pd.DataFrame:
        """List the orthologues of `proteins`, which are identifiers or accessions.

        The columns are `protein species family ortholog ortholog_species type product`, with the orthologue's product.
        A protein without orthologues has one row, in which the last four are empty.
        """
        member_indices = {member[:2]: index for index, member in enumerate(self._members)}
        a, b, relations = self._pairs
        rows: list[tuple[str | None, ...]] = []
        for member in dict.fromkeys(member for protein in proteins for member in self.find_members(protein)):
            index = member_indices[member.family, member.representative]
            query = member.protein.name, member.protein.species, member.family
            pair_indices = np.flatnonzero(((a == index) | (b == index)) & (relations == ORTHOLOG))
            for pair, pair_type in zip(pair_indices, self.pairs["type"].iloc[pair_indices], strict=True):
                partner = self._members[a[pair] + b[pair] - index].protein
                oriented_type = pair_type if a[pair] == index else "-to-".join(reversed(pair_type.split("-to-")))
                rows.append((*query, partner.name, partner.species, oriented_type, partner.product or None))
            if not len(pair_indices):
                rows.append((*query, None, None, None, None))
        columns = ["protein", "species", "family", "ortholog", "ortholog_species", "type", "product"]
        return pd.DataFrame(rows, columns=columns, dtype="str")

    def select_most_duplicated(self, count: int) -> list[GeneTree]:
        """Select `count` trees by their duplications, capped at their number of species, and then by species."""

        def get_sort_key(tree: GeneTree) -> tuple[int, int]:
            species = len({protein.species for protein in tree.proteins})
            return -min(tree.duplications, species), -species

        return sorted(self.trees.values(), key=get_sort_key)[:count]

    @cached_property
    def _columns(self) -> "dict[str, pd.Categorical[Any]]":
        columns: dict[str, list[Any]] = {
            "protein": [member.protein.name for member in self._members],
            "species": [member.protein.species for member in self._members],
            "family": [member.family for member in self._members],
        }
        if any(products := [member.protein.product or None for member in self._members]):
            columns["product"] = products
        return {name: pd.Categorical(pd.Series(values, dtype="str")) for name, values in columns.items()}

    @cached_property
    def _orthologs(self) -> tuple[Int32Array, Int32Array]:
        a, b, relations = self._pairs
        return a[relations == ORTHOLOG], b[relations == ORTHOLOG]

    @cached_property
    def _partner_counts(self) -> tuple[IndexArray, IndexArray]:
        """The distinct (member, partner species) keys, and the number of orthologous genes under each pair end's key.

        The second array holds all `a` ends, followed by all `b` ends.
        """
        a, b = self._orthologs
        species = self._columns["species"]
        partners = np.concatenate([b, a])
        keys = np.concatenate([a, b]).astype(np.intp) * len(species.categories) + species.codes[partners]
        codes, distinct = pd.factorize(keys)
        return distinct, np.bincount(codes[self._is_representative[partners]], minlength=len(distinct))[codes]

    @cached_property
    def _is_representative(self) -> BoolArray:
        return np.array([member.protein == member.representative for member in self._members])


def _make_categorical(codes: NDArray[np.int8], categories: Sequence[str]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, pd.Index(categories))
