"""Write test-data/families/: three simulated proteomes whose families and faulty gene models are known."""

from pathlib import Path

import numpy as np
import pandas as pd

import domsieve
from domsieve.formats.fasta import write_fasta

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[2] / "test-data" / "families"
GENOMES = ("alder", "birch", "oak")
RESIDUES = np.array(list("ARNDCQEGHILKMFPSTWYV"))
DOMAIN_LENGTHS = {"kinase": 150, "SH2": 100, "globin": 120, "barrel": 140, "helix": 110, "knot": 130}
FAMILIES = {
    "kin": ["kinase"],
    "sh": ["SH2"],
    "src": ["SH2", "kinase"],
    "glb": ["globin"],
    "bar": ["barrel"],
    "hel": ["helix"],
}
COPIES = 2
SUBSTITUTION_RATE = 0.25


def main() -> None:
    rng = np.random.default_rng(3)
    ancestors = {domain: rng.choice(RESIDUES, length) for domain, length in DOMAIN_LENGTHS.items()}

    def evolve_sequence(domains: list[str]) -> str:
        residues = np.concatenate([ancestors[domain] for domain in domains])
        is_substituted = rng.random(len(residues)) < SUBSTITUTION_RATE
        return "".join(np.where(is_substituted, rng.choice(RESIDUES, len(residues)), residues))

    architectures = {
        f"{genome}_{family}{copy + 1}": domains
        for genome in GENOMES
        for family, domains in FAMILIES.items()
        for copy in range(COPIES)
    }
    architectures |= {"oak_orphan": ["knot"], "birch_fusion": ["globin", "barrel"]}
    sequences = {name: evolve_sequence(domains) for name, domains in architectures.items()}
    sequences["alder_bar2"] = sequences["alder_bar2"][:70]
    sequences["oak_hel2"] += "".join(rng.choice(RESIDUES, 120))

    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    for genome in GENOMES:
        write_fasta(
            (record for record in sequences.items() if record[0].startswith(genome)), OUTPUT_DIRECTORY / f"{genome}.faa"
        )
    hits = domsieve.search_proteins(domsieve.read_proteins(OUTPUT_DIRECTORY / f"{genome}.faa" for genome in GENOMES))
    domsieve.write_table(hits.to_arrow(), OUTPUT_DIRECTORY / "hits.tsv")

    rows = []
    for name, domains in architectures.items():
        ends = np.cumsum([DOMAIN_LENGTHS[domain] for domain in domains])
        for domain, end in zip(domains, ends, strict=True):
            rows.append((name, domain, end - DOMAIN_LENGTHS[domain] + 1, min(end, len(sequences[name]))))
    domsieve.write_table(
        pd.DataFrame(rows, columns=["protein", "family", "start", "end"]), OUTPUT_DIRECTORY / "domains.tsv"
    )

    domsieve.write_table(domsieve.cluster_proteins(hits).clusters, OUTPUT_DIRECTORY / "clusters.tsv")
    chained = domsieve.cluster_proteins(hits, method="single").clusters.groupby("cluster")["protein"].agg("\t".join)
    (OUTPUT_DIRECTORY / "single_linkage.txt").write_text("".join(f"{line}\n" for line in chained))


if __name__ == "__main__":
    main()
