"""`orthogroups` beside Proteinortho and OrthoFinder: `python -m benchmarks.orthogroups SET DATA WORK`.

DATA holds the real data. WORK caches each program's results and times; delete a directory there to repeat that run.
A peer that is not installed is skipped.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Iterable
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import click
import pandas as pd
import pyarrow as pa

import domsieve
from domsieve.formats.fasta import write_proteomes
from domsieve.phylogeny.clades import compute_splits
from scripts.test_data.simulate_families import Setting, simulate

type Pairs = set[frozenset[str]]
type Groups = list[list[tuple[str, str]]]
"""For each group, the genome and identifier of its proteins."""

CORES = 2
SIX_BACTERIA = (
    *("Aerococcus_urinae", "Campylobacter_jejuni", "Francisella_tularensis"),
    *("Neisseria_gonorrhoeae", "Streptococcus_mutans", "Streptococcus_pyogenes"),
)
SIMULATION = Setting(species=8, fragments=0.03, split_genes=0.05)
SIMULATED_FAMILIES, SIMULATION_SEED = 200, 31
ORTHOBENCH = "genomes/clustering/orthobench"
COMMANDS = {
    "domsieve": [sys.executable, "-m", "domsieve", "orthogroups", f"--threads={CORES}", "--out=out"],
    "Proteinortho": ["proteinortho", f"-cpus={CORES}", "-project=out"],
    "OrthoFinder": ["orthofinder", "-t", str(CORES), "-a", str(CORES), "-n", "out", "-f", "."],
}


class Result(NamedTuple):
    directory: Path
    seconds: dict[str, float]
    groups: Groups


def run_program(name: str, proteins: domsieve.Proteins, work: Path) -> Result:
    """Run one of `COMMANDS` in its own directory, unless that has a result already."""
    directory = work / name
    if not (times := directory / "seconds.json").exists():
        directory.mkdir(parents=True, exist_ok=True)
        write_proteomes(proteins, directory)
        files = [] if name == "OrthoFinder" else sorted(path.name for path in directory.glob("*.faa"))
        start, cpu_start = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run([*COMMANDS[name], *files], cwd=directory, check=True, capture_output=True)
        times.write_text(json.dumps({"wall": time.perf_counter() - start, "cpu": sum(os.times()[2:4]) - cpu_start}))
    return Result(directory, json.loads(times.read_text()), read_groups(name, directory))


def read_groups(name: str, directory: Path) -> Groups:
    pattern, first_column = {
        "domsieve": ("out/orthogroups_by_genome.tsv", 1),
        "Proteinortho": ("out.proteinortho.tsv", 3),
        "OrthoFinder": ("OrthoFinder/*/Phylogenetic_Hierarchical_Orthogroups/N0.tsv", 3),
    }[name]
    table = pd.read_csv(next(directory.glob(pattern)), sep="\t", dtype=str, na_values="*").iloc[:, first_column:]
    return [
        [(str(genome), protein.strip()) for genome, cell in row.dropna().items() for protein in cell.split(",")]
        for _, row in table.iterrows()
    ]


def read_ortholog_pairs(name: str, result: Result) -> Pairs:
    """Read the program's own list of orthologues."""
    if name == "domsieve":
        table = pd.read_csv(result.directory / "out/pairs.tsv", sep="\t").query("relation == 'ortholog'")
        return set(map(frozenset, zip(table["protein_a"], table["protein_b"], strict=True)))
    if name == "Proteinortho":
        lines = (result.directory / "out.proteinortho-graph").read_text().splitlines()
        return {frozenset(line.split("\t")[:2]) for line in lines if not line.startswith("#")}
    paths = result.directory.glob("OrthoFinder/*/Orthologues/Orthologues_*/*.tsv")
    rows = (line.split("\t") for path in paths for line in path.read_text().splitlines()[1:])
    return {frozenset([a, b]) for _, left, right in rows for a in left.split(", ") for b in right.split(", ")}


def list_pairs(groups: Iterable[Iterable[str]]) -> Pairs:
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def count_single_copy_core(groups: Groups, genome_count: int) -> int:
    return sum(len(group) == len({genome for genome, _ in group}) == genome_count for group in groups)


def count_shared_splits(tree: domsieve.Tree, reference: domsieve.Tree) -> str:
    """Count the reference's inner branches of non-zero length that `tree` has too."""
    reference = reference.prune(tree.leaf_names)
    splits = {split for split, length in zip(compute_splits(reference), reference.spans, strict=True) if length > 0}
    inner = {split for split in splits if 1 < split.bit_count() < len(tree.leaves) - 1}
    return f"{len(inner & set(compute_splits(tree)))} of {len(inner)}"


def format_errors(called: Pairs, truth: Pairs) -> str:
    return f"{len(called - truth):,} false + {len(truth - called):,} missed of {len(truth):,}"


def load_set(name: str, data: Path, work: Path) -> tuple[domsieve.Proteins, Callable[[str, Result], str]]:
    """Return the proteomes of a set, and a function that describes the accuracy of a program's result."""
    if name == "simulated":
        simulation = simulate(SIMULATION, SIMULATED_FAMILIES, SIMULATION_SEED)
        genome_of = dict(simulation.proteins.origins)

        def score_simulation(program: str, result: Result) -> str:
            grouped = list_pairs([protein for _, protein in group] for group in result.groups)
            between_genomes = {pair for pair in grouped if len(set(map(genome_of.get, pair))) > 1}
            listed = read_ortholog_pairs(program, result)
            truth = simulation.orthologs
            return f"listed pairs: {format_errors(listed, truth)}; groups: {format_errors(between_genomes, truth)}"

        return simulation.proteins, score_simulation
    if name == "orthobench":
        rows = domsieve.read_proteins(data / ORTHOBENCH / "refog_sequences.faa.gz").rows.to_pandas()
        rows["genome"] = rows["protein"].str.extract(r"^(ENS[A-Z]*P|FBpp)", expand=False).fillna("worm")
        curated = pd.read_csv(data / ORTHOBENCH / "refogs.tsv.gz", sep="\t")
        truth = list_pairs(curated.groupby("refog")["protein"].agg(list))

        def score_groups(_: str, result: Result) -> str:
            return format_errors(list_pairs([protein for _, protein in group] for group in result.groups), truth)

        return domsieve.Proteins.from_arrow(pa.Table.from_pandas(rows)), score_groups

    directory = data / "genomes/proteomes"
    files = sorted(directory.glob("faa/*.faa.gz"))
    if name == "six":
        files = [directory / f"faa/{genome}.faa.gz" for genome in SIX_BACTERIA]
    elif name == "strains":
        with tarfile.open(data / "genomes/strains/chlamydia48.tar.xz") as archive:
            archive.extractall(work / "proteomes", filter="data")
        files = sorted(work.glob("proteomes/*.faa"))

    def score_proteomes(program: str, result: Result) -> str:
        text = f"{count_single_copy_core(result.groups, len(files))} single-copy core groups"
        if program != "domsieve" or name == "strains":
            return text
        paths = result.directory / "out/species_tree.nwk", directory / "tree_wol_prokaryotes.nwk"
        return f"{text}; {count_shared_splits(*(domsieve.read_trees(path)[0] for path in paths))} Web of Life splits"

    return domsieve.read_proteins(files), score_proteomes


@click.command(help=__doc__)
@click.argument("name", metavar="SET", type=click.Choice(["six", "thirty", "strains", "orthobench", "simulated"]))
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--program", "programs", type=click.Choice(list(COMMANDS)), multiple=True, help="[default: all]")
def main(name: str, data: Path, work: Path, programs: tuple[str, ...]) -> None:
    proteins, score = load_set(name, data, work / name)
    print("| program | seconds | CPU seconds | result |\n| --- | --- | --- | --- |")
    for program in programs or COMMANDS:
        if shutil.which(COMMANDS[program][0]):
            result = run_program(program, proteins, work / name)
            times = " | ".join(f"{seconds:.1f}" for seconds in result.seconds.values())
            print(f"| {program} | {times} | {score(program, result)} |", flush=True)


if __name__ == "__main__":
    main()
