"""Write the test data of `tree` and `flag`. Arguments: the full table of real assignments. Needs HMMER and BLAST+."""

import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import domsieve

TEST_DATA = Path(__file__).resolve().parents[2] / "test-data"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"

SIMULATED_TREE = "(((alder,birch),(hazel,oak)),(pine,spruce));"
CARRIERS = {
    "everywhere": "alder birch hazel oak pine spruce",
    "broadleaf": "alder birch hazel oak",
    "catkin": "alder birch",
    "nut": "hazel oak",
    "cone": "pine spruce",
    "needle": "pine spruce",
    "lost_once": "alder birch hazel pine spruce",
    "planted_transfer": "pine",
    "planted_weak": "alder",
}


def write_example(assignments: Path) -> None:
    """Write every third family, in the genomes of the example tree."""
    genomes = domsieve.read_trees(TEST_DATA / "example_tree.nwk")[0].leaf_names
    hits = pd.read_csv(assignments, sep="\t", dtype=str)
    mask = hits["genome"].isin(genomes) & hits["family"].isin(sorted(set(hits["family"]))[::3])
    hits[mask].to_csv(TEST_DATA / "example.tsv.gz", sep="\t", index=False, compression={"method": "gzip", "mtime": 0})


def write_fasta(path: Path, sequences: dict[str, str]) -> None:
    path.write_text("".join(f">{name} simulated protein\n{sequence}\n" for name, sequence in sequences.items()))


def write_simulation(directory: Path) -> None:
    """Simulate genomes with known families, and search them with HMMER and PSI-BLAST."""
    rng = random.Random(3)

    def mutate_sequence(sequence: str, fraction: float) -> str:
        return "".join(rng.choice(AMINO_ACIDS) if rng.random() < fraction else letter for letter in sequence)

    def run_program(command: str) -> str:
        return subprocess.check_output(command.split(), cwd=directory, text=True)

    ancestors = {family: mutate_sequence("A" * 90, 1) for family in CARRIERS}
    profiles = ""
    for family, ancestor in ancestors.items():
        write_fasta(
            directory / f"{family}.afa", {f"seed{number}": mutate_sequence(ancestor, 0.3) for number in range(8)}
        )
        run_program(f"hmmbuild --amino one.hmm {family}.afa")
        profiles += (directory / "one.hmm").read_text()
    (directory / "profiles.hmm").write_text(profiles)
    run_program("hmmpress profiles.hmm")

    proteins, protein_rows = dict[str, str](), []
    for genome in CARRIERS["everywhere"].split():
        domains = [
            ancestors[family][40:50] if family == "planted_weak" else mutate_sequence(ancestors[family], 0.35)
            for family, carriers in CARRIERS.items()
            if genome in carriers.split()
        ]
        proteome = {f"{genome}_{n}": mutate_sequence("A" * 30, 1) + domain for n, domain in enumerate(domains, start=1)}
        write_fasta(directory / f"{genome}.faa", proteome)
        proteins |= proteome
        protein_rows += [(protein, genome, f"gene_{protein}") for protein in proteome]
        for program in ("hmmsearch", "hmmscan") if genome == "alder" else ("hmmsearch",):
            run_program(f"{program} -Z 3000 --max --domtblout domains --tblout sequences profiles.hmm {genome}.faa")
            tables = {"domtblout": "domains"} | ({"tblout": "sequences"} if genome == "alder" else {})
            for extension, name in tables.items():
                lines = (directory / name).read_text().splitlines(keepends=True)
                (TEST_DATA / program).mkdir(exist_ok=True)
                reproducible_lines = (line for line in lines if not line.startswith(("# Current dir", "# Date")))
                (TEST_DATA / program / f"{genome}.{extension}").write_text("".join(reproducible_lines))

    queries = {
        f"{family}.{number}": mutate_sequence(ancestors[family], 0.35) for family in CARRIERS for number in (1, 2)
    }
    write_fasta(directory / "queries.faa", queries)
    write_fasta(directory / "all.faa", proteins)
    run_program("makeblastdb -in all.faa -dbtype prot")
    search = "psiblast -query queries.faa -db all.faa -num_iterations 3 -evalue 0.1 -comp_based_stats 0 -outfmt"
    (TEST_DATA / "psiblast.tsv").write_text(run_program(f"{search} 6"))
    (TEST_DATA / "psiblast_commented.txt").write_text(run_program(f"{search} 7"))
    (TEST_DATA / "query_families.tsv").write_text("".join(f"{query}\t{query[:-2]}\n" for query in queries))
    domsieve.write_table(pd.DataFrame(protein_rows, columns=["protein", "genome", "gene"]), TEST_DATA / "proteins.tsv")
    (TEST_DATA / "simulated_tree.nwk").write_text(SIMULATED_TREE + "\n")


if __name__ == "__main__":
    write_example(Path(sys.argv[1]))
    with TemporaryDirectory() as directory:
        write_simulation(Path(directory))
