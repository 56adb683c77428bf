"""Write the test data of `rocn` and of iterated searches. Needs BLAST+, DIAMOND and HH-suite."""

import random
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from domsieve.formats.fasta import write_fasta

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[2] / "test-data" / "retrieval"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"

rng = random.Random(5)


def mutate_sequence(sequence: str, rate: float) -> str:
    return "".join(rng.choice(AMINO_ACIDS) if rng.random() < rate else letter for letter in sequence)


def simulate_superfamilies() -> tuple[dict[str, str], dict[str, str]]:
    """Simulate 12 superfamilies of two families too distant for pairwise search, and intermediate sequences."""
    classified, intermediates = dict[str, str](), dict[str, str]()
    for superfamily in range(1, 13):
        ancestor = mutate_sequence("A" * 80, 1)
        for family in (1, 2):
            founder = mutate_sequence(ancestor, 0.55)
            for member in "abc":
                classified[f"d{superfamily}{member}{family} a.{superfamily}.1.{family}"] = mutate_sequence(
                    founder, 0.25
                )
        intermediates |= {f"relative_{superfamily}_{number}": mutate_sequence(ancestor, 0.3) for number in range(6)}
    return classified, intermediates


def write_searches(work_directory: Path, classified: dict[str, str]) -> None:
    def run_command(command: str) -> str:
        return subprocess.check_output(command.split(), cwd=work_directory, text=True)

    write_fasta(classified.items(), work_directory / "all.fa")
    run_command("makeblastdb -in all.fa -dbtype prot -out blast")
    (OUTPUT_DIRECTORY / "blastp.tsv").write_text(run_command("blastp -query all.fa -db blast -evalue 3 -outfmt 6"))
    run_command("diamond makedb --in all.fa -d index --quiet")
    (OUTPUT_DIRECTORY / "diamond.tsv").write_text(run_command("diamond blastp -q all.fa -d index -e 1e-20 --quiet"))

    (work_directory / "a3m").mkdir()
    names = [header.split()[0] for header in list(classified)[:8]]
    for name, record in zip(names, classified.items(), strict=False):
        write_fasta([record], work_directory / "a3m" / name)
    for part in ("a3m", "cs219"):  # hhsearch takes only the list of entries from the second
        run_command(f"ffindex_build -s db_{part}.ffdata db_{part}.ffindex a3m")
    reports = "".join(run_command(f"hhsearch -i a3m/{name} -d db -o stdout -v 0 -B 1 -b 1 -p 0") for name in names[:2])
    (OUTPUT_DIRECTORY / "hhsearch.hhr").write_text(re.sub(r"(?m)^(Date|Command) .*\n", "", reports))


if __name__ == "__main__":
    proteins, relatives = simulate_superfamilies()
    write_fasta(proteins.items(), OUTPUT_DIRECTORY / "classified.fa")
    write_fasta(relatives.items(), OUTPUT_DIRECTORY / "relatives.fa")
    with TemporaryDirectory() as directory:
        write_searches(Path(directory), proteins)
