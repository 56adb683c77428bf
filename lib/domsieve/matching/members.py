"""Matching the members of clusters to their sequences."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from domsieve.core.clustering import Clustering
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.matching.identifiers import find_identifiers
from domsieve.matching.match_rate import validate_match_rate
from domsieve.matching.names import match_names


class Member(NamedTuple):
    protein: str
    genome: str
    sequence: str
    gene: str
    """Empty if it is not known, like `product`."""
    product: str


def collect_family_sequences(proteins: Proteins, clustering: Clustering) -> tuple[dict[str, dict[str, Member]], Notes]:
    """Return each cluster's members by label, and notes on the proteins that only one input has."""
    records: dict[str, list[Member]] = defaultdict(list)
    genes, products = (proteins.rows[column].fill_null("").to_pylist() for column in ("gene", "product"))
    for record in map(Member, proteins.names, proteins.genomes, proteins.sequences, genes, products):
        records[record.protein].append(record)
    names, clusters, genomes = (clustering.rows[column].to_pylist() for column in ("protein", "cluster", "genome"))
    known, unique_names = list(records), list(dict.fromkeys(names))
    indices = find_identifiers(pa.array(unique_names, pa.string()), pa.array(known, pa.string())).tolist()
    matched_ids = {name: known[index] for name, index in zip(unique_names, indices, strict=True) if index >= 0}
    genome_by_name = match_names(set(filter(None, genomes)), set(proteins.genomes))

    families: dict[str, list[Member]] = {cluster: [] for cluster in clusters}
    missing, used = [], set[Member]()
    for name, cluster, genome in zip(names, clusters, genomes, strict=True):
        candidates = (
            _select_by_genome(records[matched_ids[name]], genome_by_name.get(genome)) if name in matched_ids else []
        )
        used.update(candidates)
        families[cluster] += [candidates[0]._replace(genome=genome)] if candidates and genome else candidates
        if not candidates:
            missing.append(name)
    validate_match_rate(
        missing,
        len(names),
        records,
        description="clustered proteins",
        known_label="the FASTA",
        allow_subset=False,
        remedy="Provide the FASTA that was clustered.",
    )
    notes: Notes = {}
    if missing:
        notes["clustered proteins without a sequence, left out"] = format_counted_list(sorted(missing))
    if len(used) < len(proteins):
        notes["sequences in no cluster"] = len(proteins) - len(used)
    return {cluster: _label_members(members) for cluster, members in families.items()}, notes


def _select_by_genome(records: list[Member], genome: str | None) -> list[Member]:
    """Select from `records`, which have one identifier, those of `genome`. Without a genome they must be identical."""
    if genome is not None:
        return [record for record in records if record.genome == genome]
    if len({record.sequence for record in records}) > 1:
        raise InputError(
            f"{records[0].protein} is a different protein in {format_list(record.genome for record in records)}, "
            "and the clusters do not say which is meant. Add a column 'genome' with the FASTA files' names."
        )
    return records


def make_unique_labels(
    origins: Sequence[tuple[str, str]], form: str = "{genome}|{protein}", *, all_or_none: bool = False
) -> list[str]:
    """Label each (protein, genome) by its identifier, or by `form` if the identifier is not unique.

    >>> origins = [("a", "oak"), ("b", "oak"), ("b", "elm")]
    >>> make_unique_labels(origins), make_unique_labels(origins, all_or_none=True)
    (['a', 'oak|b', 'elm|b'], ['oak|a', 'oak|b', 'elm|b'])
    """
    name_counts = Counter(name for name, _ in origins)
    duplicate_names = {name for name, count in name_counts.items() if count > 1}
    qualified_names = set(name_counts) if duplicate_names and all_or_none else duplicate_names
    return [form.format(protein=name, genome=genome) if name in qualified_names else name for name, genome in origins]


def _label_members(members: list[Member]) -> dict[str, Member]:
    members = sorted(members)
    return dict(zip(make_unique_labels([member[:2] for member in members]), members, strict=True))
