"""A second method on the shared proteomes, with known sources: PSI-BLAST from one domain of each family."""

import subprocess
from pathlib import Path

import pandas as pd

import domsieve

_FAMILY_STEP = 3
_SOURCE_EVALUE = 1e-15


def write_psiblast_assignments(data: Path, directory: Path) -> None:
    """Write psiblast.tsv, protein_genomes.tsv and sources.tsv. The settings are the paper's, with three rounds."""
    sequences = {
        (path.name.removesuffix(".faa.gz"), name): sequence
        for path in sorted(data.glob("genomes/proteomes/faa/*.faa.gz"))
        for proteins in [domsieve.read_proteins(path)]
        for name, sequence in zip(proteins.names, proteins.sequences, strict=True)
    }
    short_ids = {key: f"p{number}" for number, key in enumerate(sequences)}
    (directory / "all.faa").write_text(
        "".join(f">{short_ids[key]}\n{sequence}\n" for key, sequence in sequences.items())
    )
    (directory / "protein_genomes.tsv").write_text("".join(f"{name}\t{key[0]}\n" for key, name in short_ids.items()))

    hits = pd.read_csv(data / "assignments/real.tsv.gz", sep="\t")
    hits = hits[hits["genome"].isin({genome for genome, _ in sequences}) & (hits["evalue"] <= _SOURCE_EVALUE)]
    # The family's best hit is the likeliest to be its own and not a relative's.
    sources = hits.sort_values(["family", "evalue"], kind="stable").drop_duplicates("family")[::_FAMILY_STEP]
    domsieve.write_table(sources[["family", "genome"]], directory / "sources.tsv")
    columns = sources[["family", "genome", "protein", "start", "end"]].to_numpy()
    queries = (
        f">{family}\n{sequences[genome, name][start - 1 : end]}\n" for family, genome, name, start, end in columns
    )
    (directory / "queries.faa").write_text("".join(queries))
    for command in (
        "makeblastdb -in all.faa -dbtype prot",
        "psiblast -query queries.faa -db all.faa -num_iterations 3 -inclusion_ethresh 1e-5 -evalue 1 -seg yes "
        "-max_target_seqs 5000 -outfmt 6 -out psiblast.tsv",
    ):
        subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
