"""Agreement between the occurrences of one set of assignments and a second set."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from domsieve.core.assignments import Assignments, Occurrences
from domsieve.core.notes import Notes
from domsieve.errors import InputError, format_counted_list
from domsieve.matching.match_rate import validate_match_rate
from domsieve.matching.names import match_names
from domsieve.util.typing import BoolArray


@dataclass(frozen=True, eq=False)
class Consensus:
    """Arrays with an element per occurrence of the first set."""

    label: str
    """The name of the second set in messages."""
    is_covered: BoolArray
    """Whether the second set has any hit in that genome, and any to that family."""
    is_shared: BoolArray
    """Whether it has that family in that genome, on any protein."""
    unmatched: Notes
    """The genomes and families that only one set has."""

    @property
    def is_disputed(self) -> BoolArray:
        return self.is_covered & ~self.is_shared

    @property
    def notes(self) -> Notes:
        shared_count, covered_count = int(self.is_shared.sum()), int(self.is_covered.sum())
        notes = self.unmatched | {
            f"{self.label}: occurrences that it shares": f"{shared_count:,} of the {covered_count:,} that it covers"
        }
        if uncovered_count := len(self.is_covered) - covered_count:
            notes[f"{self.label}: occurrences left out, since it lacks the whole genome or family"] = uncovered_count
        return notes


def find_consensus(occurrences: Occurrences, second: Assignments, label: str = "second method") -> Consensus:
    """Compare occurrences with another set of assignments, which messages call `label`."""
    other, notes = _recode_assignments(occurrences.assignments, second, label)
    has_family = np.bincount(other.get_column("family"), minlength=len(other.families)) > 0
    is_covered = (other.genome_sizes > 0)[occurrences.genome] & has_family[occurrences.family]
    is_shared = other.compute_presence(np.inf)[occurrences.genome, occurrences.family]
    return Consensus(label, is_covered, is_shared, notes)


def _recode_assignments(first: Assignments, other: Assignments, label: str) -> tuple[Assignments, Notes]:
    """Return the rows of `other` whose genome and family are in `first`, with the codes of `first`."""
    matched_names = match_names(other.genomes, first.genomes)
    unmatched_genomes = [genome for genome in other.genomes if genome not in matched_names]
    validate_match_rate(
        unmatched_genomes,
        len(other.genomes),
        first.genomes,
        description=f"genomes of the {label}",
        known_label="the input",
        suggest_matches=True,
        remedy="Use the same names in both.",
    )
    genomes = pd.Index(first.genomes).get_indexer(pd.Index([matched_names.get(name) for name in other.genomes]))
    families = pd.Index(first.families).get_indexer(pd.Index(other.families))
    if (families < 0).all():
        raise InputError(
            f"No family of the {label} is in the input: they are named like {other.families[0]} and "
            f"{first.families[0]}. Use one library for both, or merge their families with `family_map`."
        )

    genome, family = genomes[other.get_column("genome")], families[other.get_column("family")]
    rows = other.rows.drop_columns(["genome", "family"])
    rows = rows.append_column("genome", pa.array(genome, pa.int32()))
    rows = rows.append_column("family", pa.array(family, pa.int32()))
    recoded = replace(other, rows=rows, genomes=first.genomes, families=first.families)

    unmatched = {
        "genomes that the input lacks": unmatched_genomes,
        "families that the input lacks": [
            name for name, index in zip(other.families, families, strict=True) if index < 0
        ],
        "genomes that it lacks": sorted(set(first.genomes).difference(matched_names.values())),
    }
    notes: Notes = {
        f"{label}: {description}": format_counted_list(names) for description, names in unmatched.items() if names
    }
    return recoded.select_rows((genome >= 0) & (family >= 0)), notes
