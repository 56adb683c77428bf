"""Resolution of the names in alignments, trees and hits to proteins of known species."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.core.alignment import RANGE_SUFFIX
from domsieve.core.notes import Notes
from domsieve.core.proteins import Species
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.matching.identifiers import find_identifiers, list_sanitised_identifiers, look_up_genes
from domsieve.matching.match_rate import validate_match_rate
from domsieve.matching.names import match_names

type Label = tuple[str, str | None]
"""A name in the input, and its genome if the input states it."""


class Protein(NamedTuple):
    species: str
    name: str
    gene: str
    """Empty if it is not known, like `product`."""
    product: str = ""


class _Record(NamedTuple):
    name: str
    genome: str
    species: str
    gene: str | None
    sequence: str | None
    product: str | None


class SpeciesResolver:
    """Maps the `labels` of one input to proteins. The values of `labels` are the genes that the input states.

    Raises:
        InputError: The species of most labels is unknown, or all are of one species.
    """

    def __init__(self, labels: Mapping[Label, str | None], species: Species | None, genes: pa.Table | None) -> None:
        species = species or _get_species_from_labels(labels)
        rows = species.rows
        gene = rows["gene"]
        if genes is not None:
            gene = pc.coalesce(look_up_genes(rows["protein"], rows["genome"], genes), gene)
        columns = (rows["protein"], rows["genome"], rows["species"], gene, rows["sequence"], rows["product"])
        records = defaultdict(list)
        for record in _merge_records(map(_Record, *(column.to_pylist() for column in columns))):
            records[record.name].append(record)

        label_counts = Counter(name for name, _ in labels)
        candidates = _find_candidate_records(sorted(label_counts), records)
        genome_names = _match_genomes_by_proteins(
            (genome, candidates[name]) for name, genome in labels if genome and label_counts[name] == 1
        )
        genome_names |= match_names({genome for _, genome in labels if genome}, rows["genome"].unique().to_pylist())
        self._records_by_label: dict[Label, list[_Record]] = {}
        for name, genome in sorted(labels, key=lambda label: (label[0], label[1] or "")):
            matches = candidates[name]
            if genome and matches and (label_counts[name] > 1 or (len(matches) > 1 and genome in genome_names)):
                if not genome_names:
                    raise _make_ambiguity_error(name, sorted(str(genome) for other, genome in labels if other == name))
                matches = [record for record in matches if record.genome == genome_names.get(genome)]
            stated_gene = labels[name, genome]
            self._records_by_label[name, genome] = (
                [item._replace(gene=item.gene or stated_gene) for item in matches] if stated_gene else matches
            )
        self.notes: Notes = species.notes | self._validate_matches(list(records))

    def resolve(self, label: Label, sequence: str | None = None, *, may_be_copies: bool = False) -> list[Protein]:
        """Return the proteins that `label` denotes: none, one, or identical ones with one accession (RefSeq ``WP_``).

        `sequence` disambiguates duplicate identifiers. With `may_be_copies`, those without a sequence are assumed to
        be identical.
        """
        matches = self._records_by_label[label]
        if len(matches) > 1:
            containing_records = [record for record in matches if sequence and sequence in (record.sequence or "")]
            matches = (
                [record for record in containing_records if record.sequence == sequence]
                or containing_records
                or matches
            )
            sequences = {record.sequence for record in matches}
            are_identical = len(sequences) == 1 and (None not in sequences or may_be_copies)
            if not are_identical and len({record.species for record in matches}) > 1:
                raise _make_ambiguity_error(label[0], sorted({record.species for record in matches}))
        return sorted(
            {Protein(record.species, record.name, record.gene or "", record.product or "") for record in matches}
        )

    def get_sequence(self, label: Label) -> str:
        """Return the protein's sequence, or an empty string if the species were not read from proteomes."""
        return next((record.sequence for record in self._records_by_label[label] if record.sequence), "")

    def _validate_matches(self, known_ids: list[str]) -> Notes:
        missing = sorted(name for (name, _), matches in self._records_by_label.items() if not matches)
        validate_match_rate(
            missing,
            len(self._records_by_label),
            known_ids,
            description="proteins of the input",
            known_label="the mapping to species",
            allow_subset=False,
            remedy="Use the same identifiers in both, with the protein in the table's first column.",
        )
        species = {record.species for matches in self._records_by_label.values() for record in matches}
        if len(species) < 2:
            raise InputError(
                f"All proteins are of one species, {format_list(species)}, so none has an orthologue. Provide a table "
                "of protein and species, or one FASTA file for each species (`species`)."
            )
        return {"proteins of unknown species, left out": format_counted_list(missing)} if missing else {}


def select_longest_isoforms(lengths: Mapping[Protein, int]) -> dict[Protein, Protein]:
    """Map each protein to the longest isoform of its gene, breaking ties by name."""
    longest: dict[tuple[str, str], Protein] = {}
    isoforms = sorted((protein for protein in lengths if protein.gene), key=lambda item: (-lengths[item], item))
    representatives = {protein: longest.setdefault((protein.species, protein.gene), protein) for protein in isoforms}
    return {protein: representatives.get(protein, protein) for protein in lengths}


def _merge_records(records: Iterable[_Record]) -> list[_Record]:
    """Remove duplicate records. A proteome's record replaces a table's record of the same protein."""
    distinct = list(dict.fromkeys(records))
    in_proteomes = {(record.name, record.species) for record in distinct if record.sequence}
    return [record for record in distinct if record.sequence or (record.name, record.species) not in in_proteomes]


def _get_species_from_labels(labels: Collection[Label]) -> Species:
    if not all(genome for _, genome in labels):
        raise InputError(
            "The input does not say which species each protein is from. Provide a table of protein and species, or one "
            "FASTA file for each species (`species`)."
        )
    return Species.from_pairs((name, str(genome)) for name, genome in labels)


def _match_genomes_by_proteins(proteins: Iterable[tuple[str, list[_Record]]]) -> dict[str, str]:
    """Map the input's genome names to the species table's, through proteins that occur in one genome only."""
    names = defaultdict(set)
    for genome, matches in proteins:
        if len(matches) == 1:
            names[genome].add(matches[0].genome)
    return {genome: others.pop() for genome, others in names.items() if len(others) == 1}


def _find_candidate_records(names: list[str], records: Mapping[str, list[_Record]]) -> dict[str, list[_Record]]:
    """Find each name's records: by exact match, after a species prefix, without a range, or by accession."""
    candidates = {name: records.get(name, []) for name in names}
    if all(candidates.values()):
        return candidates
    sanitised = {variant: records[name] for name in records for variant in list_sanitised_identifiers(name)}
    records_by_suffix = sanitised | dict(records)
    for name in names:
        candidates[name] = candidates[name] or list(_iter_species_prefixed_records(name, records_by_suffix))
    unmatched, known_ids = [name for name in names if not candidates[name]], list(records)
    stems = list(dict.fromkeys(RANGE_SUFFIX.sub("", name) for name in unmatched))
    indices = find_identifiers(pa.array(stems, pa.string()), pa.array(known_ids, pa.string())).tolist()
    matched_ids = {stem: known_ids[index] for stem, index in zip(stems, indices, strict=True) if index >= 0}
    for name in unmatched:
        if (stem := RANGE_SUFFIX.sub("", name)) in matched_ids:
            candidates[name] = [record._replace(name=name) for record in records[matched_ids[stem]]]
    return candidates


def _iter_species_prefixed_records(label: str, records: Mapping[str, list[_Record]]) -> Iterable[_Record]:
    """Yield the records of a label in the style of `align` (``oak|p1``) or OrthoFinder (``oak_p1``)."""
    for separator in re.finditer("[|_]", label):
        for record in records.get(label[separator.end() :], ()):
            if (
                match_names([label[: separator.start()]], [record.species])
                or label[: separator.start()] == record.genome
            ):
                yield record


def _make_ambiguity_error(name: str, species: list[str]) -> InputError:
    return InputError(
        f"{name} is a protein of {format_list(species)}, and it is not clear which is meant. Name the species as the "
        f"input names its genomes, write {species[0]}|{name} in the input, or provide the proteomes (`species`)."
    )
