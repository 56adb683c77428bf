"""Write test-data/wrappers/: the hits in test-data/hmmsearch/, laid out as Galaxy's PfamScan and InterProScan do."""

from collections.abc import Iterator
from pathlib import Path

from scripts.test_data.content import CARRIERS, TEST_DATA

ACCESSIONS = {family: f"PF9{number:04}" for number, family in enumerate(CARRIERS, start=1)}
PFAMSCAN_HEADER = (
    "# <seq id> <alignment start> <alignment end> <envelope start> <envelope end> <hmm acc> <hmm name> <type> "
    "<hmm start> <hmm end> <hmm length> <bit score> <E-value> <significance> <clan>\n\n"
)


def read_domains(genome: str) -> list[list[str]]:
    lines = (TEST_DATA / "hmmsearch" / f"{genome}.domtblout").read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


def format_pfamscan(genome: str) -> Iterator[str]:
    yield PFAMSCAN_HEADER
    for row in read_domains(genome):
        protein, family, length, evalue, score = row[0], row[3], row[5], row[12], row[13]
        numbers = [*row[15:17], length, score, evalue, str(int(float(score) >= 25))]
        cells = [protein, *row[17:21], f"{ACCESSIONS[family]}.1", family, "Domain", *numbers, "No_clan"]
        yield " ".join(cell.rjust(6) for cell in cells) + "\n"


def format_interproscan(genome: str) -> Iterator[str]:
    """Each hit also stands under SUPERFAMILY, and beside a coil, which has no score."""
    for row in read_domains(genome):
        protein, length, family, evalue = row[0], row[2], row[3], row[12].upper()
        matches = (("Pfam", ACCESSIONS[family], evalue), ("SUPERFAMILY", f"SSF{ACCESSIONS[family][2:]}", evalue))
        for analysis, accession, score in (*matches, ("Coils", "Coil", "-")):
            cells = [protein, "0a" * 16, length, analysis, accession, family, *row[17:19], score, "T", "01-01-2027"]
            yield "\t".join([*cells, "-", "-", "-", "-"]) + "\n"


def write_wrapper_data(directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for genome in ("alder", "hazel", "pine"):
        (directory / f"{genome}.pfamscan").write_text("".join(format_pfamscan(genome)))
    for genome in ("birch", "oak", "spruce"):
        (directory / f"{genome}.interproscan").write_text("".join(format_interproscan(genome)))


if __name__ == "__main__":
    write_wrapper_data(TEST_DATA / "wrappers")
