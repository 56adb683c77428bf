"""Write test-data/motifs. Run as `python -m scripts.test_data.conservation MOTIFS`; see scripts/training/motif.py."""

from pathlib import Path

import click
import numpy as np

import domsieve
from domsieve.formats.fasta import write_fasta
from scripts.training.motif import read_families

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[2] / "test-data" / "motifs"
FAMILIES = ("PS00302", "PS00496", "PS00628", "PS00846", "PS01152")
PLANTED_MOTIF = "GAGGGACUGGCC"


def write_lines(name: str, lines: list[str]) -> None:
    (OUTPUT_DIRECTORY / name).write_text("".join(f"{line}\n" for line in lines))


def write_rna() -> None:
    """Write twelve random RNA rows that share only columns 25 to 36."""
    rng = np.random.default_rng(1)
    flanks = ["".join(rng.choice(list("ACGU-"), 48, p=[0.24] * 4 + [0.04])) for _ in range(12)]
    rows = [f"rna{number:02}    {row[:24]}{PLANTED_MOTIF}{row[24:]}" for number, row in enumerate(flanks, start=1)]
    write_lines("rna.aln", ["CLUSTAL W multiple sequence alignment", "", *rows])


@click.command(help=__doc__)
@click.argument("motifs", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(motifs: Path) -> None:
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    all_families, known = read_families(motifs)
    families = [family for family in all_families if family.name in FAMILIES]
    domsieve.write_stockholm(families, OUTPUT_DIRECTORY / "families.sto")
    first = families[0]
    write_fasta(
        zip(first.identifiers, map(first.get_row, range(first.depth)), strict=True),
        OUTPUT_DIRECTORY / f"{first.name}.fasta",
    )
    sites = [f"{motif.alignment}\t{motif.start}\t{motif.end}" for motif in known if motif.alignment in FAMILIES]
    write_lines("truth.tsv", ["alignment\tstart\tend", *sites])

    members = [
        (name, family.name, family.get_sequence(row)[0])
        for family in families
        for row, name in enumerate(family.identifiers)
    ]
    members[-1] = (members[-1][0], "alone", members[-1][2])
    write_fasta([(name, sequence) for name, _, sequence in members], OUTPUT_DIRECTORY / "proteins.fasta")
    write_lines("clusters.tsv", ["protein\tcluster", *(f"{name}\t{family}" for name, family, _ in members)])
    write_rna()
    (cytochrome,) = domsieve.read_structures(OUTPUT_DIRECTORY.parent / "structures" / "models" / "d1cih__.pdb.gz")
    write_fasta([("cytochrome", cytochrome.sequence)], OUTPUT_DIRECTORY / "cytochrome.fasta")


if __name__ == "__main__":
    main()
