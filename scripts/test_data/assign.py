"""Write the test data of `assign` and `merge`: invented profiles, and invented proteomes with planted cases."""

import gzip
import random
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from pyhmmer import easel, plan7

import domsieve
from domsieve.cli.main import main as run_command
from domsieve.formats.fasta import write_fasta

DIRECTORY = Path(__file__).resolve().parents[2] / "test-data" / "assign"
PROFILES = DIRECTORY / "profiles.hmm.gz"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
DOMAIN_LENGTH = 60
GENOMES = ("alder", "birch", "hazel", "oak", "pine", "spruce")
CLADES = ("alder birch hazel oak", "alder birch", "hazel oak", "pine spruce")
GENOMES_BY_FAMILY = {
    **{f"core_{number}": " ".join(GENOMES) for number in (1, 2, 3)},
    **{f"{clade.split()[-1]}_clade_{number}": clade for clade in CLADES for number in (1, 2)},
    **{f"{genome}_only": genome for genome in GENOMES},
    "faint_in_birch": "alder hazel oak pine spruce",
    "lost_in_oak": "alder birch hazel pine spruce",
    "planted_weak": "",
    "cousin_of_core_1": "",
}
WEAK_FAMILY_BY_GENOME = {"birch": "faint_in_birch", "alder": "planted_weak", "hazel": "core_2"}

rng = random.Random(5)


def mutate_sequence(sequence: str, fraction: float) -> str:
    return "".join(rng.choice(AMINO_ACIDS) if rng.random() < fraction else residue for residue in sequence)


def write_profiles(ancestors: dict[str, str]) -> dict[str, "plan7.HMM[easel.AA]"]:
    alphabet = easel.Alphabet.amino()
    builder, profiles = plan7.Builder(alphabet), {}
    for family, ancestor in ancestors.items():
        rows = [easel.TextSequence(name=f"seed{index}", sequence=mutate_sequence(ancestor, 0.3)) for index in range(8)]
        seed = easel.TextMSA(name=family, sequences=rows).digitize(alphabet)
        profiles[family] = builder.build_msa(seed, plan7.Background(alphabet))[0]
        profiles[family].creation_time = profiles[family].command_line = None
    with gzip.GzipFile(PROFILES, "wb", mtime=0) as file:
        for profile in profiles.values():
            profile.write(file)  # type: ignore[arg-type]
    return profiles


def make_weak_homologue(ancestor: str, profile: "plan7.HMM[easel.AA]") -> str:
    """Return a protein whose hit has an E-value near 0.005."""
    while True:
        protein = mutate_sequence(ancestor, 0.7)
        if 0.003 < compute_evalue(protein, profile) < 0.01:
            return protein


def revert_substitutions(protein: str, offset: int, ancestor: str, profile: "plan7.HMM[easel.AA]") -> str:
    """Restore residues of the domain at `offset` until its E-value is below 0.003."""
    for index, residue in enumerate(ancestor, offset):
        if compute_evalue(protein, profile) > 0.003:
            protein = protein[:index] + residue + protein[index + 1 :]
    return protein


def compute_evalue(protein: str, profile: "plan7.HMM[easel.AA]") -> float:
    sequence = easel.TextSequence(sequence=protein).digitize(profile.alphabet)
    hits = plan7.Pipeline(profile.alphabet, Z=3000).search_hmm(
        profile, easel.DigitalSequenceBlock(profile.alphabet, [sequence])
    )
    return hits[0].best_domain.i_evalue if hits else float("inf")


def write_shard_result() -> None:
    """Write the result of `assign` for the only shard of alder's proteome."""
    with TemporaryDirectory() as directory:
        run_command(["shard", str(DIRECTORY / "alder.faa"), f"--out={directory}/shards"])
        run_command(
            ["assign", f"{directory}/shards/shard_001.faa", f"--profiles={PROFILES}", f"--out={directory}/hits"]
        )
        for name in ("assignments.tsv", "summary.tsv"):
            shutil.copy(Path(directory, "hits", name), DIRECTORY / f"shard_{name}")


def main() -> None:
    DIRECTORY.mkdir(exist_ok=True)
    ancestors = {family: mutate_sequence("A" * DOMAIN_LENGTH, 1) for family in GENOMES_BY_FAMILY}
    ancestors["cousin_of_core_1"] = mutate_sequence(ancestors["core_1"], 0.5)
    profiles = write_profiles(ancestors)
    for genome in GENOMES:
        proteins = {
            family: mutate_sequence("A" * 20, 1) + mutate_sequence(ancestors[family], 0.3)
            for family, genomes in GENOMES_BY_FAMILY.items()
            if genome in genomes.split()
        }
        if family := WEAK_FAMILY_BY_GENOME.get(genome):
            proteins[f"weak_{family}"] = make_weak_homologue(ancestors[family], profiles[family])
        if genome == "birch":  # a true domain has the same offset as in its homologues
            proteins["weak_faint_in_birch"] = AMINO_ACIDS + proteins["weak_faint_in_birch"]
        # The domain context that supports birch's weak hit: this family always precedes core_3.
        host = "weak_faint_in_birch" if genome == "birch" else "faint_in_birch"
        proteins[host] += proteins["core_3"][-DOMAIN_LENGTH:]
        proteins["hypothetical"] = proteins.pop("core_3")[:-DOMAIN_LENGTH]
        if genome == "birch":
            family = "faint_in_birch"
            proteins[host] = revert_substitutions(proteins[host], len(AMINO_ACIDS), ancestors[family], profiles[family])
        if genome == "pine":
            proteins["backwards"] = make_weak_homologue(ancestors["planted_weak"], profiles["planted_weak"])[::-1]
        records = ((f"{genome}_{name}", sequence) for name, sequence in proteins.items())
        write_fasta(records, DIRECTORY / f"{genome}.faa")

    proteomes = domsieve.read_proteins(DIRECTORY.glob("*.faa"))
    hits = domsieve.assign_domains(proteomes, domsieve.ProfileLibrary.read(PROFILES), decoys=True)
    domsieve.write_table(hits.assignments, DIRECTORY / "assignments.tsv")
    domsieve.write_table(hits.decoys, DIRECTORY / "decoys.tsv")
    write_shard_result()
    quality = "".join(f"{genome}\t{80 if genome == 'oak' else 100:.1f}\t0.5\n" for genome in GENOMES)
    (DIRECTORY / "checkm2.tsv").write_text(f"Name\tCompleteness\tContamination\n{quality}")


if __name__ == "__main__":
    main()
