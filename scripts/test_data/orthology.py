"""Write test-data/orthologs/: four simulated proteomes whose orthologues are known, and a tree of plant genes."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase

import pandas as pd

import domsieve
from domsieve.formats.fasta import write_fasta
from scripts.test_data.simulate_families import Setting, simulate

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[2] / "test-data" / "orthologs"
SPECIES = {"s00": "alder", "s01": "birch", "s02": "hazel", "s03": "oak"}
SETTING = Setting(species=len(SPECIES), depth=0.25, duplications=0.5, losses=0.15, length=120, fragments=0)
# The genes of Elsik's example, grouped by their numbers and then as the species are related.
PLANT_GENES = (
    "(Arabidopsis,((Barley-1,Wheat-1),(Maize-1,Sorghum-1)),((Wheat-2,(Rice-2a,Rice-2b)),(Maize-2,Sorghum-2)));"
)
PLANTS = "(Arabidopsis,((Rice,(Barley,Wheat)),(Maize,Sorghum)));"


def main() -> None:
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    _write_plants()
    simulation = simulate(SETTING, families=12, seed=2)
    copies, names = Counter[str](), {}
    for protein, genome in zip(simulation.proteins.names, simulation.proteins.genomes, strict=True):
        stem = f"{SPECIES[genome]}_{protein.partition('_')[0]}"
        names[protein] = stem + ascii_lowercase[copies[stem]]
        copies[stem] += 1
    records = sorted(zip(names.values(), simulation.proteins.sequences, strict=True))
    for species in SPECIES.values():
        write_fasta(
            (record for record in records if record[0].startswith(species)), OUTPUT_DIRECTORY / f"{species}.faa"
        )
    truth = sorted(sorted(names[protein] for protein in pair) for pair in simulation.orthologs)
    domsieve.write_table(pd.DataFrame(truth, columns=["protein_a", "protein_b"]), OUTPUT_DIRECTORY / "truth.tsv")
    leaves = tuple(SPECIES.get(name, "") for name in simulation.species_tree.names)
    domsieve.write_tree(replace(simulation.species_tree, names=leaves), OUTPUT_DIRECTORY / "species.nwk")

    proteins = domsieve.read_proteins(OUTPUT_DIRECTORY / f"{species}.faa" for species in SPECIES.values())
    hits = domsieve.search_proteins(proteins)
    domsieve.write_table(hits.to_arrow(), OUTPUT_DIRECTORY / "hits.tsv")
    clustering = domsieve.cluster_proteins(hits, proteins).clustering
    domsieve.write_stockholm(domsieve.align_families(proteins, clustering), OUTPUT_DIRECTORY / "alignments.sto")


def _write_plants() -> None:
    (OUTPUT_DIRECTORY / "plant_genes.nwk").write_text(PLANT_GENES + "\n")
    (OUTPUT_DIRECTORY / "plant_species.nwk").write_text(PLANTS + "\n")
    rows = [(gene, gene.partition("-")[0]) for gene in sorted(domsieve.parse_newick(PLANT_GENES).leaf_names)]
    domsieve.write_table(pd.DataFrame(rows, columns=["protein", "species"]), OUTPUT_DIRECTORY / "plant_species.tsv")


if __name__ == "__main__":
    main()
