"""Write test-data/forest/: six proteomes that evolved along a known tree.

The families workflow must find that tree, and the motif, duplication and fragment that are planted here.
"""

import random
from collections.abc import Iterator
from pathlib import Path

from domsieve.formats.fasta import write_fasta

DIRECTORY = Path(__file__).resolve().parents[2] / "test-data" / "forest"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"

CHILDREN = {
    "core": ("broadleaf", "conifer"),
    "broadleaf": ("catkin", "nut"),
    "catkin": ("alder", "birch"),
    "nut": ("hazel", "oak"),
    "conifer": ("pine", "spruce"),
}
GAINS_A_CLADE = 4
DOMAIN_LENGTH = 60
CHANGED_A_BRANCH = 0.12
MOTIF, MOTIF_START = "WCHGDYKW", 26
LINKER = "PSPEPTPSEPQPSA"

Proteome = dict[str, str]
rng = random.Random(7)


def generate_sequence(length: int) -> str:
    return "".join(rng.choices(AMINO_ACIDS, k=length))


def mutate_sequence(sequence: str, fraction: float) -> str:
    """Substitute a fraction of the residues, but never those of the motif."""
    parts = (
        "".join(generate_sequence(1) if rng.random() < fraction else residue for residue in part)
        for part in sequence.split(MOTIF)
    )
    return MOTIF.join(parts)


def generate_ancestral_domains() -> dict[str, str]:
    domains = {
        f"{clade}_{n}": generate_sequence(DOMAIN_LENGTH) for clade in CHILDREN for n in range(1, GAINS_A_CLADE + 1)
    }
    domains["core_1"] = (
        generate_sequence(MOTIF_START) + MOTIF + generate_sequence(DOMAIN_LENGTH - MOTIF_START - len(MOTIF))
    )
    return domains


def evolve_proteomes(clade: str, inherited: Proteome, domains: dict[str, str]) -> Iterator[tuple[str, Proteome]]:
    proteome = {name: mutate_sequence(sequence, CHANGED_A_BRANCH) for name, sequence in inherited.items()}
    proteome |= {family: domain for family, domain in domains.items() if family.startswith(f"{clade}_")}
    if clade == "broadleaf":
        proteome["core_1_copy"] = mutate_sequence(proteome["core_1"], CHANGED_A_BRANCH)
    if clade not in CHILDREN:
        yield clade, proteome
    for child in CHILDREN.get(clade, ()):
        yield from evolve_proteomes(child, proteome, domains)


def main() -> None:
    domains = generate_ancestral_domains()
    two_domains = generate_sequence(90) + LINKER + generate_sequence(90)
    proteomes = dict(evolve_proteomes("core", {"two_domains": two_domains}, domains))
    proteomes["oak"]["two_domains"] = proteomes["oak"]["two_domains"][:90]

    DIRECTORY.mkdir(exist_ok=True)
    for genome, proteome in proteomes.items():
        write_fasta(
            ((f"{genome}_{name}", sequence) for name, sequence in proteome.items()), DIRECTORY / f"{genome}.faa"
        )


if __name__ == "__main__":
    main()
