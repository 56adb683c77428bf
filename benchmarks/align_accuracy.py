"""How often `align` puts a family's PROSITE motif into the same columns in every sequence.

    python -m benchmarks.align_accuracy MOTIFS

MOTIFS is the input directory of scripts/training/motif.py.
Its own alignments are FAMSA's with refinement, which `align` omits.
"""

from collections import Counter
from pathlib import Path

import click
import pandas as pd

import domsieve
from domsieve.core.clustering import Clustering
from domsieve.core.proteins import Proteins
from scripts.training.motif import read_families


def is_aligned(alignment: domsieve.Alignment, pattern: domsieve.Pattern) -> bool:
    votes = Counter(
        (columns[match.start(1)], columns[match.end(1) - 1])
        for sequence, columns in map(alignment.get_sequence, range(alignment.depth))
        for match in pattern.regex.finditer(sequence)
    )
    return alignment.depth in votes.values()


@click.command(help=__doc__)
@click.argument("motifs", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(motifs: Path) -> None:
    refined, known_motifs = read_families(motifs)
    patterns = {motif.alignment: motif.pattern for motif in known_motifs}
    members = pd.DataFrame(
        [
            (f"{alignment.name}_{row:02}", alignment.name, alignment.get_sequence(row)[0])
            for alignment in refined
            for row in range(alignment.depth)
        ],
        columns=["protein", "cluster", "sequence"],
    )
    proteins = Proteins.from_sequences(dict(zip(members["protein"], members["sequence"], strict=True)))
    unrefined = domsieve.align_families(proteins, Clustering.from_frame(members))
    for name, alignments in (("FAMSA with refinement", refined), ("align", unrefined)):
        aligned_count = sum(is_aligned(alignment, patterns[alignment.name]) for alignment in alignments)
        print(f"{name}: {aligned_count} of {len(alignments)}")


if __name__ == "__main__":
    main()
