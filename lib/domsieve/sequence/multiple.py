"""Multiple sequence alignment of every family of a clustering."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from domsieve import defaults
from domsieve.core.alignment import Alignment, Alignments
from domsieve.core.clustering import Clustering
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.engines.famsa import align_proteins
from domsieve.errors import InputError, format_counted_list, validate_minimum
from domsieve.matching.members import collect_family_sequences
from domsieve.util.parallel import map_in_threads, track_progress


def align_families(
    proteins: Proteins, clustering: Clustering, *, min_size: int = defaults.MIN_FAMILY_SIZE
) -> Alignments:
    """Align each cluster's proteins with FAMSA, several families at a time.

    Each alignment is named after its cluster, and its rows are sorted by identifier. An identifier that occurs in
    several genomes is written ``genome|protein``. `origins` records each row's genome if there are several, and
    `genes` its gene, by which `orthologs_from_alignments` recognises isoforms.

    Args:
        proteins: The sequences that were clustered.
        clustering: Their clusters, from any program.
        min_size: Minimum number of sequences. Smaller families are listed under `skipped`.

    Returns:
        The alignments, sorted by name.

    Raises:
        InputError: Most clustered proteins have no sequence, or every family is too small or too long.

    >>> import pandas as pd
    >>> proteins = Proteins.from_sequences({"a": "MKWVCHEFY", "b": "MKWCHEFY"})
    >>> clustering = Clustering.from_frame(pd.DataFrame({"protein": ["a", "b"], "cluster": "C1"}))
    >>> align_families(proteins, clustering)[0].get_row(1)
    'MKW-CHEFY'
    """
    validate_minimum("min_size", min_size, 2)
    families, match_notes = collect_family_sequences(proteins, clustering)
    family_names = [name for name, members in families.items() if len(members) >= min_size]
    if not family_names:
        raise InputError(
            f"No family has {min_size} sequences; the largest has {max(map(len, families.values()), default=0)}. "
            "Lower `min_size`, or cluster less strictly."
        )

    sequence_sets = {
        name: {label: member.sequence for label, member in families[name].items()} for name in family_names
    }
    too_long = [name for name in family_names if not is_alignable(sequence_sets[name].values())]
    length_problem = f"has proteins of over {defaults.MAX_ALIGNED_LENGTH:,} residues"
    if too_long == family_names:
        raise InputError(f"Every family {length_problem}, the maximum for an alignment. Cut them into domains.")
    alignments = align_sequence_sets({name: sequence_sets[name] for name in family_names if name not in too_long})

    genomes = {member.genome for members in families.values() for member in members.values()}
    aligned = [
        replace(
            alignment,
            origins=[(member.protein, member.genome) for member in families[name].values()] if len(genomes) > 1 else [],
            genes={label: member.gene for label, member in families[name].items() if member.gene},
            products={label: member.product for label, member in families[name].items() if member.product},
        )
        for name, alignment in sorted(alignments.items())
    ]
    too_small = [
        (name, f"too small: {len(members)} of the {min_size} sequences needed")
        for name, members in families.items()
        if len(members) < min_size
    ]
    notes: Notes = {
        "families aligned": len(aligned),
        "sequences aligned": sum(alignment.depth for alignment in aligned),
        "families too small to align": len(too_small),
        **({"families too long to align": format_counted_list(too_long)} if too_long else {}),
        "smallest size": min_size,
        "aligner": "FAMSA, without refinement",
    }
    skipped = too_small + [(name, f"too long: {length_problem}") for name in too_long]
    return Alignments(aligned, notes | match_notes | proteins.notes | clustering.notes, skipped)


def align_sequence_sets(sequence_sets: Mapping[str, Mapping[str, str]]) -> dict[str, Alignment]:
    """Align each named set of labelled sequences, several sets at a time. Rows keep the order of the labels."""

    def align_set(name: str) -> Alignment:
        sequences = sequence_sets[name]
        return Alignment.from_rows(name, list(sequences), align_proteins(list(sequences.values())), "protein")

    # Start with the most expensive sets, to balance the threads' load.
    names = sorted(
        sequence_sets, key=lambda name: -sum(len(sequence) ** 2 for sequence in sequence_sets[name].values())
    )
    return dict(zip(names, track_progress(map_in_threads(align_set, names), "Aligning", len(names)), strict=True))


def is_alignable(sequences: Iterable[str]) -> bool:
    """Test whether the two longest distinct sequences fit FAMSA's matrix, which takes a byte per pair of residues."""
    return math.prod(sorted(map(len, set(sequences)))[-2:]) <= defaults.MAX_ALIGNED_LENGTH**2
