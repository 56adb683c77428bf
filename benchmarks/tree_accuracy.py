"""How close each distance's tree is to reference trees. Run as `python -m benchmarks.tree_accuracy DATA`."""

from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import get_args

import click

import domsieve
from domsieve.defaults import Distance
from domsieve.phylogeny.clades import compute_splits


def get_internal_splits(tree: domsieve.Tree) -> set[int]:
    """Return the internal splits of positive length."""
    sized = zip(compute_splits(tree), tree.leaf_counts, tree.spans, strict=True)
    return {split for split, size, span in sized if 1 < size < len(tree.leaves) - 1 and span > 0}


def compute_missed_fraction(tree: domsieve.Tree, reference: domsieve.Tree) -> float:
    expected = get_internal_splits(reference)
    return len(expected - set(compute_splits(tree.prune(reference.leaf_names)))) / len(expected)


def count_monophyletic_taxa(tree: domsieve.Tree) -> str:
    """Count the genera and species with several isolates that form a split. Names start with genus_species."""
    taxa = defaultdict(int)
    for index, name in enumerate(sorted(tree.leaf_names)):
        for rank in (1, 2):
            taxa[tuple(name.split("_")[:rank])] |= 1 << index
    groups = {members for members in taxa.values() if members.bit_count() > 1}
    splits, all_leaves = set(compute_splits(tree)), (1 << len(tree.leaves)) - 1
    return f"{sum(group in splits or group ^ all_leaves in splits for group in groups)} of {len(groups)}"


def count_supported_branches(hits: domsieve.Assignments, distance: Distance) -> str:
    """Count the internal splits with a bootstrap support of at least 70%."""
    tree = domsieve.build_tree(hits, distance=distance, bootstrap=100).tree
    labels = zip(compute_splits(tree), tree.names, tree.child_counts, strict=True)
    support = {split: int(label) for split, label, child_count in labels if child_count and label}
    return f"{sum(value >= 70 for value in support.values())} of {len(support)}"


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    web_of_life = data / "genomes/proteomes/tree_wol_prokaryotes.nwk"
    sources = {
        "Pfam 450": ([data / "assignments/real.tsv.gz"], web_of_life),
        "Pfam 200": (list(data.glob("genomes/pfam200_hmmsearch/*.gz")), web_of_life),
    }
    for directory in sorted(data.glob("genomes/matrices/*")):
        sources[directory.name.split("_")[0]] = ([directory / "counts.tsv.gz"], next(directory.glob("tree.*")))
    sets = [(domsieve.read_assignments(files), domsieve.read_trees(tree)[0]) for files, tree in sources.values()]
    airway = domsieve.read_assignments(data.glob("genomes/airway_eggnog/*.gz"))
    strains = domsieve.read_assignments(data / "formats/roary/gene_presence_absence.Rtab.gz")

    headings = ["distance", *sources, "mean", "airway taxa whole", "strain branches supported"]
    print(f"| {' | '.join(headings)} |\n|{' --- |' * len(headings)}")
    for distance in get_args(Distance):
        fractions = [
            compute_missed_fraction(domsieve.build_tree(hits, distance=distance).tree, tree) for hits, tree in sets
        ]
        cells = " | ".join(f"{fraction:.3f}" for fraction in [*fractions, mean(fractions)])
        taxa = count_monophyletic_taxa(domsieve.build_tree(airway, distance=distance).tree)
        print(f"| `{distance}` | {cells} | {taxa} | {count_supported_branches(strains, distance)} |")


if __name__ == "__main__":
    main()
