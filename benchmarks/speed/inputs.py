"""The input files of the speed benchmark. Each is generated on first use, and cached."""

import gzip
import shutil
import subprocess
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path

import numpy as np
import pandas as pd

import domsieve
from benchmarks import simulate, simulate_hits, simulate_retrieval
from benchmarks.peers import hhsuite, mcl
from benchmarks.speed.job import Job
from domsieve.formats.fasta import write_fasta
from scripts.test_data import simulate_families
from scripts.test_data.structure import format_minimal_pdb

SEED = 27
"""Not the seed of anything that was profiled."""
RESIDUES = np.frombuffer(simulate_families.RESIDUES.encode(), np.uint8)


def cache_directory(make: Callable[..., None]) -> Callable[..., Path]:
    """Decorate a method that fills a directory, so that it runs once and returns the directory."""

    @wraps(make)
    def get_directory(inputs: "Inputs", *arguments: object) -> Path:
        directory = inputs.directory / "_".join(map(str, [make.__name__, *arguments]))
        if not directory.exists():
            unfinished = directory.with_name(f"{directory.name}.unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            make(inputs, unfinished, *arguments)
            unfinished.rename(directory)
        return directory

    return get_directory


def list_files(directory: Path) -> list[Path]:
    return sorted(directory.iterdir())


def _run_job(job: Job, out: Path) -> None:
    subprocess.run(job.add_options(no_plots=True).format_command_line(out), check=True, stdout=subprocess.DEVNULL)


def _write_tsv(table: pd.DataFrame, path: Path, header: bool = True) -> None:
    table.to_csv(path, sep="\t", index=False, header=header)


def _unpack_archive(archive: Path, directory: Path) -> None:
    with tarfile.open(archive) as packed:
        packed.extractall(directory, filter="data")


@dataclass(frozen=True)
class Inputs:
    data: Path
    """The real data, laid out as docs/development.md says."""
    directory: Path

    @property
    def proteomes(self) -> list[Path]:
        return list_files(self.data / "genomes/proteomes/faa")

    @property
    def human(self) -> Path:
        return self.data / "genomes/clustering/human"

    def get_gzipped(self, path: Path) -> Path:
        packed = path.with_name(f"{path.name}.gz")
        if not packed.exists():
            packed.write_bytes(gzip.compress(path.read_bytes(), 6))
        return packed

    # Genome content

    @cache_directory
    def get_profiles(self, directory: Path) -> None:
        """Pressed too, which is the form that HMMER's programs read most quickly."""
        binary, library = directory / "library.h3m", directory / "library.hmm"
        binary.write_bytes(gzip.decompress((self.data / "genomes/pfam_library/Pfam35_450.h3m.gz").read_bytes()))
        library.write_bytes(subprocess.check_output(["hmmconvert", binary]))
        subprocess.run(["hmmpress", library], check=True, stdout=subprocess.DEVNULL)

    @cache_directory
    def get_proteins(self, directory: Path, count: int, files: int) -> None:
        """Real proteins, drawn from all the proteomes."""
        sequences = domsieve.read_proteins(self.proteomes).sequences
        drawn = np.random.default_rng(SEED).choice(len(sequences), count, replace=False)
        for number, indices in enumerate(np.array_split(drawn, files)):
            write_fasta(((f"p{index}", sequences[index]) for index in indices), directory / f"genome{number}.fasta")

    @cache_directory
    def get_plain_proteomes(self, directory: Path, count: int) -> None:
        for path in self.proteomes[:count]:
            (directory / path.stem).write_bytes(gzip.decompress(path.read_bytes()))

    @cache_directory
    def get_long_protein(self, directory: Path, length: int) -> None:
        chain = "".join(domsieve.read_proteins(self.proteomes[0]).sequences)
        write_fasta([("long", chain[:length])], directory / "long.fasta")

    @cache_directory
    def get_matrix(self, directory: Path, genomes: int, families: int) -> None:
        simulate.write_matrix(directory / "matrix.tsv", genomes, families, SEED)

    @cache_directory
    def get_identical_genomes(self, directory: Path, genomes: int) -> None:
        table = pd.DataFrame(
            1, pd.Index(simulate.make_family_names(1000), name="family"), simulate.make_genome_names(genomes)
        )
        table.to_csv(directory / "matrix.tsv", sep="\t")

    @cache_directory
    def get_distances(self, directory: Path, genomes: int, families: int) -> None:
        content = domsieve.read_assignments(self.get_matrix(genomes, families) / "matrix.tsv")
        rows = np.column_stack([np.arange(genomes), domsieve.genome_distances(content).to_numpy()])
        np.savetxt(directory / "distances.phy", rows, ["g%-9d", *["%.5f"] * genomes], header=str(genomes), comments="")

    @cache_directory
    def get_assignments(self, directory: Path, rows: int, genomes: int, families: int) -> None:
        simulate.write_assignments(directory / "hits.tsv", rows, genomes, families, SEED)

    @cache_directory
    def get_assignment_side_files(self, directory: Path, rows: int, genomes: int, families: int) -> None:
        """Write mapping tables, a caterpillar tree, and the same hits in other layouts."""
        hits = pd.read_csv(self.get_assignments(rows, genomes, families) / "hits.tsv", sep="\t")
        names, rng = simulate.make_genome_names(genomes), np.random.default_rng(SEED)
        decoys = hits[hits.evalue > 1e-3]
        _write_tsv(decoys.assign(family=rng.permutation(decoys.family.to_numpy())), directory / "decoys.tsv")
        _write_tsv(hits.sample(frac=0.8, random_state=SEED), directory / "second.tsv")
        _write_tsv(hits.assign(evalue=np.where(hits.evalue > 1e-3, 0.01, 1e-20), score=50), directory / "tied.tsv")
        completeness = {"Name": names, "Completeness": rng.uniform(60, 100, genomes).round(1)}
        _write_tsv(pd.DataFrame(completeness), directory / "completeness.tsv")
        classes = {"family": simulate.make_family_names(families), "class": [f"c{n % 300}" for n in range(families)]}
        _write_tsv(pd.DataFrame(classes), directory / "classes.tsv")
        ladder = "(" * (genomes - 1) + f"{names[0]}:1" + "".join(f",{name}:1):1" for name in names[1:])
        (directory / "ladder.nwk").write_text(f"{ladder};\n")
        (directory / "files").mkdir()
        for name, genome_hits in hits.groupby("genome"):
            _write_tsv(genome_hits.drop(columns="genome"), directory / "files" / f"{name}.tsv.gz")

    # Protein families

    @cache_directory
    def get_hits(self, directory: Path, proteins: int, rows: int, chained: int) -> None:
        simulate_hits.write_hits(directory / "hits.tsv", proteins, rows, chained, SEED)

    @cache_directory
    def get_clique(self, directory: Path, proteins: int) -> None:
        """Every protein hits every other, all equally well."""
        query, target = np.divmod(np.arange(proteins**2), proteins)
        measures = dict(zip("ilmgabcdes", (80.0, 300, 60, 0, 1, 300, 1, 300, 1e-90, 400), strict=True))
        table = pd.DataFrame({"query": query, "target": target}).map("p{}".format).assign(**measures)
        _write_tsv(table, directory / "hits.tsv", header=False)

    @cache_directory
    def get_clusterings(self, directory: Path, proteins: int) -> None:
        """Clusters that mostly follow their proteins' domains, and one that holds them all."""
        rng, names = np.random.default_rng(SEED), [f"p{number}" for number in range(proteins)]
        family = np.sort(rng.zipf(1.3, proteins) % (proteins // 5))
        cluster = np.where(rng.random(proteins) < 0.9, family, rng.permutation(family))
        _write_tsv(pd.DataFrame({"protein": names, "cluster": cluster}), directory / "clusters.tsv")
        _write_tsv(pd.DataFrame({"protein": names, "cluster": 0}), directory / "giant.tsv")
        second = rng.integers(2000, size=proteins)
        parts = [(family, 1), (second, 201)]
        domains = [
            pd.DataFrame(
                {"protein": names, "family": [f"d{code}" for code in codes], "start": start, "end": start + 150}
            )
            for codes, start in parts
        ]
        _write_tsv(pd.concat([domains[0], domains[1][second < 500]]).assign(evalue=1e-20), directory / "domains.tsv")

    @cache_directory
    def get_human_hits(self, directory: Path) -> None:
        _run_job(Job("search", [self.human / "proteins.faa.gz"], {"engine": "diamond"}), directory)

    def get_edges(self, hits: Path) -> Path:
        if not (path := hits.with_suffix(".abc")).exists():
            mcl.write_edges(hits, path)
        return path

    @cache_directory
    def get_families(self, directory: Path, count: int, species: int) -> None:
        """Simulated families, with their clusters and alignments."""
        world = simulate_families.simulate(simulate_families.Setting(species=species), count, SEED)
        domsieve.write_proteomes(world.proteins, directory / "proteomes")
        domsieve.write_tree(world.species_tree, directory / "species.nwk")
        members = {"protein": world.proteins.names, "genome": world.proteins.genomes}
        clusters = [name.partition("_")[0] for name in world.proteins.names]
        _write_tsv(pd.DataFrame(members).assign(cluster=clusters), directory / "clusters.tsv")
        _run_job(Job("align", list_files(directory / "proteomes"), {"clusters": directory / "clusters.tsv"}), directory)

    @cache_directory
    def get_gene_trees(self, directory: Path, count: int, species: int) -> None:
        _run_job(Job("orthologs", [self.get_families(count, species) / "alignments.sto"]), directory)

    @cache_directory
    def get_ladder_gene_tree(self, directory: Path, leaves: int) -> None:
        names = [f"p{number}" for number in range(leaves)]
        (directory / "tree.nwk").write_text("(" * (leaves - 1) + names[0] + "".join(f",{n})" for n in names[1:]) + ";")
        _write_tsv(
            pd.DataFrame({"protein": names, "species": [f"s{n % 50}" for n in range(leaves)]}),
            directory / "species.tsv",
        )

    @cache_directory
    def get_real_families(self, directory: Path) -> None:
        _run_job(Job("search", self.proteomes, {"engine": "diamond", "sensitivity": "fast"}), directory / "search")
        _run_job(Job("cluster", [directory / "search/hits.tsv"]), directory / "cluster")
        _run_job(Job("align", self.proteomes, {"clusters": directory / "cluster/clusters.tsv"}), directory / "align")

    # Alignments

    @cache_directory
    def get_motif_families(self, directory: Path) -> None:
        """The alignments, and their proteins for aligning afresh."""
        _unpack_archive(self.data / "motifs/alignments.tar.xz", directory / "alignments")
        families = domsieve.read_alignments(sorted((directory / "alignments").rglob("*.fasta")))
        members = [(f"{family.name}_{row}", family, row) for family in families for row in range(family.depth)]
        write_fasta(
            ((name, family.get_sequence(row)[0].replace("U", "X")) for name, family, row in members),
            directory / "all.faa",
        )
        rows = [(name, family.name) for name, family, _ in members]
        _write_tsv(pd.DataFrame(rows, columns=["protein", "cluster"]), directory / "clusters.tsv")

    @cache_directory
    def get_alignment(self, directory: Path, depth: int, width: int) -> None:
        rng = np.random.default_rng(SEED)
        letters = np.append(RESIDUES, np.uint8(ord("-")))
        consensus, rates = rng.choice(RESIDUES, width), rng.uniform(0, 0.8, width)
        rows = (np.where(rng.random(width) < rates, rng.choice(letters, width), consensus) for _ in range(depth))
        write_fasta(
            ((f"s{number}", row.tobytes().decode()) for number, row in enumerate(rows)), directory / "one.fasta"
        )

    # Searches and folds

    @cache_directory
    def get_search(self, directory: Path, domains: int, targets_per_query: int, form: str) -> None:
        simulate_retrieval.write_search(directory, domains, targets_per_query, form, SEED)

    @cache_directory
    def get_homstrad(self, directory: Path) -> None:
        for archive in ("pdb.tar.bz2", "msa.tar.xz"):
            _unpack_archive(self.data / "scop/homstrad" / archive, directory)

    @cache_directory
    def get_structures(self, directory: Path, count: int) -> None:
        """Link the structures and alignments of `count` classified HOMSTRAD families into `directory`."""
        classes = pd.read_csv(self.data / "scop/homstrad/benchmark_sccs.tsv", sep="\t", header=None)
        classes = classes.sample(count, random_state=SEED)
        _write_tsv(classes, directory / "classes.tsv", header=False)
        for kind, ending in (("pdb", "pdb"), ("msa", "afa")):
            (directory / kind).mkdir()
            for name in classes[0]:
                (directory / kind / f"{name}.{ending}").hardlink_to(self.get_homstrad() / kind / f"{name}.{ending}")

    def make_library_job(self, count: int) -> Job:
        directory = self.get_structures(count)
        options = {"alignments": list_files(directory / "msa"), "classes": directory / "classes.tsv"}
        return Job("fold-library", list_files(directory / "pdb"), options)

    @cache_directory
    def get_library(self, directory: Path, count: int) -> None:
        _run_job(self.make_library_job(count), directory)

    @cache_directory
    def get_hhsuite_library(self, directory: Path, count: int) -> None:
        library = domsieve.read_fold_library(self.get_library(count) / "library.zip")
        hhsuite.build_database(self.get_homstrad(), library.sequences, directory / "database")

    @cache_directory
    def get_dssp_structures(self, directory: Path, count: int) -> None:
        """mkdssp refuses many of the files as they are."""
        for structure in domsieve.read_structures(list_files(self.get_structures(count) / "pdb")):
            (directory / f"{structure.name}.pdb").write_text(format_minimal_pdb(structure))
