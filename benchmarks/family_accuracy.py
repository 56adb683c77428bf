"""Accuracy of `cluster`. Run `python -m benchmarks.family_accuracy --help`; it requires mcl and diamond."""

import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

import domsieve
from benchmarks.peers.mcl import build_mcl_command, write_edges
from domsieve.formats.clusters import read_reference
from domsieve.formats.inputs import name_inputs

SETTINGS = {
    "SL-AL (default)": {},
    "SL-AL as published, identity 10": {"max_evalue": 1e-5, "min_coverage": 0.5, "min_identity": 10},
    "average, weighted score 0.05": {"method": "average", "criterion": "weighted"},
    "single, E 1e-10": {"method": "single"},
    "fractional, E 1e-10": {"method": "fractional"},
    "complete, E 1e-10": {"method": "complete"},
}
DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


@dataclass(frozen=True)
class Dataset:
    proteins: str
    reference: str
    hits: str | None = None


DATASETS = {
    "yeast": Dataset(
        "genomes/clustering/yeast/Saccharomyces_cerevisiae.R64-1-1.pep.all.fa.gz",
        "genomes/clustering/yeast/pfam31.pfam_scan.txt.gz",
        "genomes/clustering/yeast/diamond.tsv.gz",
    ),
    "OrthoBench": Dataset(
        "genomes/clustering/orthobench/refog_sequences.faa.gz",
        "genomes/clustering/orthobench/refogs.tsv.gz",
        "genomes/clustering/orthobench/diamond.tsv.gz",
    ),
    "human": Dataset("genomes/clustering/human/proteins.faa.gz", "genomes/clustering/human/domains.tsv.gz"),
    "Chlorobium": Dataset(
        "genomes/proteomes/faa/Chlorobium_chlorochromatii.faa.gz",
        "formats/interproscan_tsv/C_chlorochromatii_CaD3.tsv.gz",
    ),
}


def ensure_hits(proteins: domsieve.Proteins, path: Path) -> Path:
    """Write DIAMOND's hits to `path` unless it exists, and return `path`."""
    if not path.exists():
        domsieve.write_table(domsieve.search_proteins(proteins, engine="diamond").to_arrow(), path)
    return path


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("scores")
@click.argument("data", type=DIRECTORY)
@click.argument("work", type=DIRECTORY)
def report_scores(data: Path, work: Path) -> None:
    """Compare the clustering methods with MCL. WORK caches the hits, as NAME.tsv."""
    print("| set | clustering | largest | precision | recall | F | impurity over MCL's |\n" + "| --- " * 7 + "|")
    for name, dataset in DATASETS.items():
        proteins = domsieve.read_proteins(data / dataset.proteins)
        path = data / dataset.hits if dataset.hits else ensure_hits(proteins, work / f"{name}.tsv")
        write_edges(path, work / "edges")
        subprocess.run(build_mcl_command(work / "edges", work / "mcl", 2), check=True)
        hits = domsieve.read_hits(path)
        clusterings = {"MCL 1.5": domsieve.read_clustering(work / "mcl")}
        clusterings |= {
            key: domsieve.cluster_proteins(hits, **settings).clustering for key, settings in SETTINGS.items()
        }
        table = domsieve.score_clusterings(clusterings, read_reference(name_inputs(data / dataset.reference))).scores
        table = table.set_index("clustering").loc[list(clusterings)]
        for row in table.itertuples():
            impurity = (1 - row.precision) / (1 - table["precision"].iloc[0])
            numbers = f"{row.largest:,} | {row.precision:.3f} | {row.recall:.3f} | {row.f:.3f} | {impurity:.2f}"
            print(f"| {name} | {row.Index} | {numbers} |", flush=True)


@main.command("truncation")
@click.argument("data", type=DIRECTORY)
@click.argument("work", type=DIRECTORY)
@click.option("--seed", default=2, help="The defaults were tuned with 1.")
def report_truncation(data: Path, work: Path, seed: int) -> None:
    """Truncate a tenth of the proteins to their first or last half, then search and cluster again."""
    print(
        "| set | clustering | judged | with a hit left | kept | as fragments | others reported |\n" + "| --- " * 7 + "|"
    )
    for name in ("yeast", "OrthoBench"):
        proteins = domsieve.read_proteins(data / DATASETS[name].proteins)
        rng = np.random.default_rng(seed)
        sequences = dict(zip(proteins.names, proteins.sequences, strict=True))
        truncated_ids = rng.choice(proteins.names, len(proteins) // 10, replace=False).tolist()
        for protein in truncated_ids:
            half = len(sequences[protein]) // 2
            sequences[protein] = sequences[protein][:half] if rng.random() < 0.5 else sequences[protein][-half:]
        truncated = domsieve.Proteins.from_sequences(sequences, name)
        intact_hits = domsieve.read_hits(data / DATASETS[name].hits)
        truncated_hits = domsieve.read_hits(ensure_hits(truncated, work / f"{name}_cut{seed}.tsv"))

        compared = ("SL-AL (default)", "average, weighted score 0.05")
        relatives = {
            key: find_intact_relatives(domsieve.cluster_proteins(intact_hits, proteins, **SETTINGS[key]), truncated_ids)
            for key in compared
        }
        evaluated = [
            protein for protein in truncated_ids if all(by_protein[protein] for by_protein in relatives.values())
        ]
        edges = truncated_hits.to_frame().groupby("query")["target"].agg(set)
        for key in compared:
            result = domsieve.cluster_proteins(truncated_hits, truncated, **SETTINGS[key])
            cluster = dict(zip(result.clusters["protein"], result.clusters["cluster"], strict=True))
            cluster_counts = {protein: Counter(map(cluster.get, relatives[key][protein])) for protein in evaluated}
            kept = {
                protein
                for protein, counts in cluster_counts.items()
                if counts[cluster[protein]] == max(counts.values())
            }
            fragments = set(result.suspects.query("suspect == 'fragment'")["protein"])
            others = f"{len(fragments - set(truncated_ids))} of {len(proteins) - len(truncated_ids):,}"
            reachable = sum(bool(edges.get(protein, set()) & relatives[key][protein]) for protein in evaluated)
            numbers = f"{len(evaluated)} | {reachable} | {len(kept)} | {len(kept & fragments)} | {others}"
            print(f"| {name} | {key} | {numbers} |", flush=True)


def find_intact_relatives(families: domsieve.Families, truncated_ids: list[str]) -> dict[str, set[str]]:
    """Map each of `truncated_ids` to the members of its family that are not truncated."""
    members = families.clusters.groupby("cluster")["protein"].agg(set)
    cluster, truncated = (
        dict(zip(families.clusters["protein"], families.clusters["cluster"], strict=True)),
        set(truncated_ids),
    )
    return {protein: members[cluster[protein]] - truncated for protein in truncated_ids}


if __name__ == "__main__":
    main()
