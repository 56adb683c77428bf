"""The tables that describe trusted domains: labelled hits, architectures, counts, and gains and losses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domsieve.core.assignments import Assignments, Occurrences, convert_to_frame, make_categorical
from domsieve.core.families import FamilyInfo, FamilyRecord
from domsieve.core.notes import Notes
from domsieve.core.overlaps import NO_CLAN
from domsieve.core.tree import Tree
from domsieve.errors import format_counted_list
from domsieve.flagging.flags import Flags
from domsieve.flagging.parsimony import find_events
from domsieve.formats.hmm import ProfileLibrary
from domsieve.matching.match_rate import validate_match_rate
from domsieve.matching.names import match_names

HIT_COLUMNS = ["genome", "protein", "family", "evalue", "score", "start", "end"]
_LABEL_COLUMNS = ["name", "description", "clan"]
_TRUSTED_COLUMNS = [
    *HIT_COLUMNS,
    "reason",
    "confidence",
    *_LABEL_COLUMNS,
    "curated",
    "resolution",
    "evidence",
    "qvalue",
]
REJECTED_COLUMNS = [*HIT_COLUMNS, "name", "reason", "description", "clan", "confidence", "qvalue"]
_ARCHITECTURE_COLUMNS = ["genome", "protein", "product", "length", "architecture", "additions"]
_COUNTING_COLUMNS = ("genome", "family", "protein", "gene", "copies")
_PFAM_ACCESSION = re.compile(r"PF\d{5}")


@dataclass(frozen=True, eq=False)
class Annotation:
    """The trusted domains of a collection of genomes. Each table is computed on first access."""

    flags: Flags
    family_labels: pd.DataFrame
    """`name description clan clan_name`, indexed as `flags.assignments.families`."""
    proteins: pa.Table | None
    """`genome protein product length`, with the genome names of the hits; None without proteomes."""
    notes: Notes
    """The summary. Its first item, `result`, is the answer in a sentence."""

    @cached_property
    def trusted(self) -> pd.DataFrame:
        """The domains to use, with their families' labels and the evidence for each addition."""
        return convert_to_frame(self.hit_table.filter(self.flags.trust.is_trusted))

    @cached_property
    def rejected(self) -> pd.DataFrame:
        """All other hits, each with its `reason`."""
        return convert_to_frame(self.hit_table.select(REJECTED_COLUMNS).filter(~self.flags.trust.is_trusted))

    @cached_property
    def architectures(self) -> pd.DataFrame:
        """`genome protein product length architecture additions`. Without proteomes, only proteins with domains."""
        return convert_to_frame(self.architecture_table)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """The number of genes with each family: the column `family`, then one per genome."""
        cells = self.count_genes()
        matrix = np.zeros((len(cells["family"].cat.categories), len(cells["genome"].cat.categories)), np.int32)
        matrix[cells["family"].cat.codes, cells["genome"].cat.codes] = cells["count"]
        table = pd.DataFrame(matrix, columns=cells["genome"].cat.categories)
        table.insert(0, "family", cells["family"].cat.categories, allow_duplicates=True)
        return table

    @cached_property
    def labelled_tree(self) -> Tree:
        """The genome tree with its internal nodes named in preorder, from N0 at the root."""
        tree, prefix = self.flags.tree.tree, "N"
        while any(re.fullmatch(rf"{prefix}\d+", name) for name in tree.leaf_names):
            prefix += "_"
        names = list(tree.names)
        for number, node in enumerate(np.flatnonzero(tree.child_counts)):
            names[node] = f"{prefix}{number}"
        return replace(tree, names=tuple(names))

    @cached_property
    def events(self) -> pd.DataFrame:
        """`node family name event`: the gains and losses on the branch above each node of `labelled_tree`."""
        flags = self.flags
        is_present = flags.occurrences["trusted"].to_numpy() & flags.is_in_base
        events = find_events(flags.matrix, is_present, flags.is_unresolved, flags.parameters.costs)
        events = events.sort_values(["node", "is_gain", "family"], ascending=[True, False, True])
        columns = {
            "node": make_categorical(events["node"].to_numpy(), self.labelled_tree.names),
            "family": make_categorical(events["family"].to_numpy(), flags.assignments.families),
            "name": self.family_labels["name"].array.take(events["family"].to_numpy()),
            "event": make_categorical(events["is_gain"].to_numpy(np.int8), ("loss", "gain")),
        }
        return pd.DataFrame(columns)

    @cached_property
    def branches(self) -> pd.DataFrame:
        """`node parent genomes gains losses families`, with a row per node of `labelled_tree`, in its order."""
        tree, node, is_gain = self.labelled_tree, self.events["node"].cat.codes, self.events["event"] == "gain"
        gains, losses = (np.bincount(node[mask], minlength=len(tree)) for mask in (is_gain, ~is_gain))
        columns = {
            "node": tree.names,
            "parent": make_categorical(tree.parents, tree.names),
            "genomes": tree.leaf_counts,
            "gains": gains,
            "losses": losses,
            "families": tree.compute_path_sums(gains - losses),
        }
        return pd.DataFrame(columns)

    @cached_property
    def hit_table(self) -> pa.Table:
        """Every hit, with the columns of `trusted`. Labels are dictionary-encoded, so they take little memory."""
        table, family = self.flags.trust.to_arrow(), self.flags.assignments.rows["family"]
        for column in _LABEL_COLUMNS:
            labels = pa.array(self.family_labels[column].tolist(), pa.string(), from_pandas=True)
            table = table.append_column(column, labels.dictionary_encode().take(family))
        return table.select(_TRUSTED_COLUMNS)

    @cached_property
    def domain_table(self) -> pa.Table:
        """The trusted rows of `hit_table` that have positions, with `label`, `is_addition` and `protein_length`.

        The label is the family's name. For a domain resolved only to a clan, it is `[clan]`, or else `name?`.
        """
        hits, trust, labels = self.flags.assignments, self.flags.trust, self.family_labels
        clan_labels = ("[" + labels["clan_name"] + "]").fillna(labels["name"] + "?")
        codes = hits.get_column("family") + len(labels) * ~trust.is_counted
        columns = {
            "label": pa.array([*labels["name"], *clan_labels]).dictionary_encode().take(codes),
            "is_addition": pa.array(trust.is_addition),
            "protein_length": pa.array(hits.get_column("protein_length"), pa.int32(), from_pandas=True),
        }
        table = self.hit_table
        for name, column in columns.items():
            table = table.append_column(name, column)
        has_position = pc.and_(table["protein"].is_valid(), table["start"].is_valid())
        return table.filter(pc.and_(has_position, trust.is_trusted))

    @cached_property
    def architecture_table(self) -> pa.Table:
        """`architectures` as an Arrow table."""
        table = _join_labels_by_protein(self.domain_table)
        if self.proteins is None:
            table = table.append_column("product", pa.nulls(len(table), pa.string()))
            return table.rename_columns({"protein_length": "length"}).select(_ARCHITECTURE_COLUMNS)
        table = self.proteins.join(table, ["genome", "protein"], join_type="full outer")
        columns = {name: table[name] for name in _ARCHITECTURE_COLUMNS}
        columns |= {"length": pc.coalesce(table["length"], table["protein_length"])}
        columns |= {"additions": table["additions"].fill_null(0)}
        return pa.table(columns).sort_by([("genome", "ascending"), ("protein", "ascending")])

    def count_genes(self) -> pd.DataFrame:
        """Return the non-zero cells of `counts` as `family genome count`. The categories are its rows and columns."""
        hits = self.flags.assignments
        rows = hits.rows.select([name for name in hits.rows.column_names if name in _COUNTING_COLUMNS])
        occurrences = Occurrences.from_assignments(replace(hits, rows=rows.filter(self.flags.trust.is_counted)))
        # Without its proteome, a genome that has no hits may not have been searched.
        genomes = {genome for genome, size in zip(hits.genomes, hits.genome_sizes, strict=True) if size}
        genomes.update(self.proteins["genome"].unique().to_pylist() if self.proteins else ())
        columns = {
            "family": make_categorical(occurrences.family, hits.families).remove_unused_categories(),
            "genome": make_categorical(occurrences.genome, hits.genomes).set_categories(sorted(genomes)),
            "count": occurrences.copies,
        }
        return pd.DataFrame(columns)


def tabulate_domains(
    flags: Flags,
    *,
    family_info: FamilyInfo | None = None,
    profiles: ProfileLibrary | None = None,
    proteins: pa.Table | None = None,
) -> Annotation:
    """Describe the trusted hits in the tables of `domsieve annotate` and `domsieve flag`.

    Args:
        flags: From `flag_isolated`.
        family_info: From `read_family_info`, for descriptions and the names of clans.
        profiles: The library that was searched, for the descriptions that `family_info` lacks.
        proteins: From `Proteins.drop_sequences`, for product names and for the proteins without domains.

    Returns:
        The tables, and the summary in `notes`.

    Raises:
        InputError: `proteins` has other genomes or proteins than the hits.
    """
    notes: Notes = {"result": format_result(flags)} | flags.notes | flags.tree.notes
    if proteins is not None:
        proteins, matching_notes = _match_proteins(proteins, flags.assignments)
        notes |= matching_notes
    descriptions = dict(zip(profiles.families, profiles.descriptions, strict=True)) if profiles else {}
    return Annotation(flags, _label_families(flags.assignments, family_info, descriptions), proteins, notes)


def format_result(flags: Flags) -> str:
    """State how many domains pass the usual threshold, how many are added, and how many of those are false."""
    trust, hits = flags.trust, flags.assignments
    if np.isnan(flags.occurrence_arrays.evalue).all() and not trust.curated_count:
        return f"The input has no E-values, so domsieve cannot assess its {len(hits):,} assignments."
    base_count = int(trust.is_trusted.sum()) - trust.addition_count
    is_pfam = all(_PFAM_ACCESSION.fullmatch(family) for family in hits.families)
    criterion = "Pfam's thresholds" if is_pfam else "curated thresholds"
    if trust.curated_count < base_count or not trust.curated_count:
        cutoff = f"an E-value cutoff of {flags.parameters.weak_evalue:g}"
        criterion = f"{criterion} or, without one, {cutoff}" if trust.curated_count else cutoff
    base = f"{base_count:,} {'domain passes' if base_count == 1 else 'domains pass'} {criterion}."
    if not trust.addition_count:
        return f"{base} domsieve adds none."
    percentage = 100 * trust.addition_count / max(base_count, 1)
    gain = f" ({percentage:.{0 if percentage >= 10 else 1}f}%)" if base_count else ""
    false_count = round(trust.expected_false_count)
    false = {0: "fewer than 1 is", 1: "about 1 is"}.get(false_count, f"about {false_count:,} are")
    estimator = "" if trust.has_decoys else " (a model's estimate, without decoys)"
    return f"{base} domsieve adds {trust.addition_count:,}{gain}, of which {false} expected to be false{estimator}."


def _label_families(hits: Assignments, family_info: FamilyInfo | None, descriptions: Mapping[str, str]) -> pd.DataFrame:
    clans: list[str | None] = [None] * len(hits.families)
    if "clan" in hits.rows.column_names:  # from `family_info`, or from PfamScan
        any_row = np.full(len(hits.families), -1)
        any_row[hits.get_column("family")] = np.arange(len(hits))
        clans = hits.rows["clan"].take(pa.array(any_row, mask=any_row < 0)).to_pylist()
    records, rows = family_info.records if family_info else {}, []
    for family, hit_clan in zip(hits.families, clans, strict=True):
        record = records.get(family) or FamilyRecord(family, family)
        clan = record.clan or (None if hit_clan == NO_CLAN else hit_clan)
        name, description = (
            hits.family_names.get(family, record.name),
            record.description or descriptions.get(family) or None,
        )
        rows.append((name, description, clan, record.clan_name or clan))
    return pd.DataFrame(rows, columns=[*_LABEL_COLUMNS, "clan_name"], dtype="str")


def _match_proteins(proteins: pa.Table, hits: Assignments) -> tuple[pa.Table, Notes]:
    """Rename the genomes of `proteins` to those of `hits`, and check that both have the same proteins."""
    genomes = proteins["genome"].unique().to_pylist()
    matched_names = match_names(genomes, hits.genomes)
    unmatched = sorted(set(hits.genomes).difference(matched_names.values()))
    validate_match_rate(
        unmatched,
        len(hits.genomes),
        genomes,
        description="genomes of the hits",
        known_label="`proteomes`",
        suggest_matches=True,
        remedy="Use the same names in both.",
    )
    new_names = pa.array([matched_names.get(genome, genome) for genome in genomes])
    renamed = new_names.take(pc.index_in(proteins["genome"], pa.array(genomes)))
    proteins = proteins.set_column(proteins.column_names.index("genome"), "genome", renamed)
    is_covered = pd.Index(hits.genomes).isin(matched_names.values())[hits.get_column("genome")]
    identifiers = hits.to_arrow()["protein"].filter(is_covered).unique().drop_null().cast(pa.string())
    unknown = identifiers.filter(pc.invert(pc.is_in(identifiers, proteins["protein"]))).to_pylist()
    validate_match_rate(
        unknown,
        len(identifiers),
        proteins["protein"].to_pylist() if unknown else (),
        description="proteins of the hits",
        known_label="`proteomes`",
    )
    skipped = {"genomes without a proteome": unmatched, "proteins that the proteomes lack": unknown}
    return proteins, {item: format_counted_list(names) for item, names in skipped.items() if names}


def _join_labels_by_protein(domains: pa.Table) -> pa.Table:
    """Return `genome protein protein_length architecture additions` from domains sorted by protein and position."""
    genome, protein = domains["genome"].cast(pa.string()), domains["protein"].cast(pa.string())
    is_first = np.ones(len(domains), bool)
    is_first[1:] = pc.or_(pc.not_equal(genome[1:], genome[:-1]), pc.not_equal(protein[1:], protein[:-1])).to_numpy()
    offsets = np.append(np.flatnonzero(is_first), len(domains))
    labels = pa.LargeListArray.from_arrays(offsets, domains["label"].cast(pa.string()).combine_chunks())
    columns = {
        "genome": genome.filter(is_first),
        "protein": protein.filter(is_first),
        "protein_length": domains["protein_length"].filter(is_first),
        "architecture": pc.binary_join(labels, "~"),
        "additions": np.diff(np.append(0, domains["is_addition"].to_numpy().cumsum())[offsets]),
    }
    return pa.table(columns)
