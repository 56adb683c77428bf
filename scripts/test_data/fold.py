"""Write test-data/folds: simulated descendants of the templates in test-data/structures.

python -m scripts.test_data.fold
"""

from pathlib import Path

import numpy as np

import domsieve
from domsieve.core.alignment import STANDARD_LETTERS
from domsieve.folds.features import add_pseudocounts
from domsieve.formats.fasta import write_fasta
from domsieve.sequence.profiles import get_background, make_sequence_profile

TEST_DATA = Path(__file__).parents[2] / "test-data"
LETTERS = list(STANDARD_LETTERS["protein"])


def mutate(sequence: str, mutation_rate: float, rng: np.random.Generator) -> str:
    """Substitute residues by BLOSUM62, except cysteine and histidine, which bind these proteins' zinc and haem."""
    profile = make_sequence_profile(sequence)
    probabilities = add_pseudocounts(profile.frequencies, profile.depth).astype(float)
    return "".join(
        rng.choice(LETTERS, p=row / row.sum()) if letter not in "CH" and rng.random() < mutation_rate else letter
        for letter, row in zip(sequence, probabilities, strict=True)
    )


def main() -> None:
    rng, directory = np.random.default_rng(1), TEST_DATA / "folds"
    library = domsieve.read_fold_library(TEST_DATA / "structures" / "library_v1.zip")
    templates = {name: library.profile[library.get_rows(index)].sequence for index, name in enumerate(library.names)}
    directory.mkdir(exist_ok=True)

    def sample_random_sequence(length: int) -> str:
        return "".join(rng.choice(LETTERS, length, p=get_background("protein")))

    for genome in ("alder", "birch", "oak"):
        cytochrome, chemokine, capsid = (mutate(templates[name], 0.45, rng) for name in ("d1cih__", "2sdf", "1A8O"))
        proteins = {"cyc": cytochrome, "orphan": sample_random_sequence(120)}
        if genome != "oak":
            proteins["fusion"] = sample_random_sequence(30) + chemokine + sample_random_sequence(40) + capsid
        write_fasta(
            ((f"{genome}_{name}", sequence) for name, sequence in proteins.items()), directory / f"{genome}.faa"
        )

    # The query lacks five residues of a loop, which its homologues have.
    ancestor = mutate(templates["d1cih__"], 0.5, rng)
    rows = [mutate(ancestor, 0.6, rng) for _ in range(20)]
    rows[0] = rows[0][:45] + "-----" + rows[0][50:]
    write_fasta(zip(["remote", *(f"homologue_{n}" for n in range(1, 20))], rows, strict=True), directory / "remote.afa")


if __name__ == "__main__":
    main()
