"""Write test-data/linkers/: two simulated proteomes whose domains are joined by linkers rich in P, S, E and K.

It also writes the structure of an artificial two-domain fusion.
"""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from Bio.Data.IUPACData import protein_letters_1to3

import domsieve
from domsieve.formats.fasta import write_fasta
from domsieve.linkers.residues import AMINO_ACIDS
from domsieve.sequence.profiles import get_background

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[2] / "test-data" / "linkers"
GENOMES = ("alder", "birch")
DOMAIN_LENGTHS = {"barrel": 110, "globin": 100, "helix": 80, "knot": 90}
LINKER_RESIDUES = "PPPSSEEKKGTAQD"
LINKER_LENGTH = 14
DOMAIN_DISTANCE = 35
SUBSTITUTION_RATE = 0.25


def main() -> None:
    rng = np.random.default_rng(1)

    def draw_residues(count: int) -> list[str]:
        return list(rng.choice(list(AMINO_ACIDS), count, p=get_background("protein")))

    ancestors = {family: draw_residues(length) for family, length in DOMAIN_LENGTHS.items()}
    architectures = [*permutations(DOMAIN_LENGTHS, 2), ("barrel", "helix", "knot"), ("globin",)]
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    domains, clusters = [], []
    for genome in GENOMES:
        sequences = {}
        for families in architectures:
            name, sequence = "_".join([genome, *families]), ""
            for family in families:
                sequence += "".join(rng.choice(list(LINKER_RESIDUES), LINKER_LENGTH)) if sequence else ""
                length = DOMAIN_LENGTHS[family]
                domains.append((genome, name, family, len(sequence) + 1, len(sequence) + length))
                sequence += "".join(
                    np.where(rng.random(length) < SUBSTITUTION_RATE, draw_residues(length), ancestors[family])
                )
            sequences[name] = sequence
            clusters.append((name, "_".join(families)))
        write_fasta(sequences.items(), OUTPUT_DIRECTORY / f"{genome}.faa")

    write_fusion_model()
    columns = ["genome", "protein", "family", "start", "end"]
    domsieve.write_table(pd.DataFrame(domains, columns=columns), OUTPUT_DIRECTORY / "domains.tsv")
    proteins = domsieve.read_proteins(OUTPUT_DIRECTORY / f"{genome}.faa" for genome in GENOMES)
    clustering = domsieve.Clustering.from_frame(pd.DataFrame(clusters, columns=["protein", "cluster"]))
    domsieve.write_stockholm(domsieve.align_families(proteins, clustering), OUTPUT_DIRECTORY / "families.sto")


def write_fusion_model() -> None:
    """Write two real domains, `DOMAIN_DISTANCE` apart, as one chain numbered from 11, and a PAE matrix for it."""
    models = OUTPUT_DIRECTORY.parent / "structures" / "models"
    parts = domsieve.read_structures([models / "1A7G.cif.gz", models / "d1cih__.pdb.gz"])
    lines: list[str] = []
    first_number = 11
    for index, part in enumerate(parts):
        coordinates = part.coordinates - part.coordinates.mean(axis=0) + [index * DOMAIN_DISTANCE, 0, 0]
        for residue, name, (x, y, z) in zip(part.atom_residues, part.atom_names.astype(str), coordinates, strict=True):
            if name in ("N", "CA", "C", "O", "CB"):
                residue_name = protein_letters_1to3[part.sequence[residue]].upper()
                label = f"{name:<3} {residue_name} A{first_number + residue:4}"
                lines.append(
                    f"ATOM  {len(lines) + 1:5}  {label}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00           {name[0]}\n"
                )
        first_number += len(part)
    (OUTPUT_DIRECTORY / "fusion.pdb").write_text("".join(lines) + "END\n")
    labels = np.repeat([0, 1], [len(part) for part in parts])
    pae = np.where(labels[:, None] == labels, 2, 25).tolist()
    (OUTPUT_DIRECTORY / "fusion_pae.json").write_text(json.dumps({"pae": pae}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
