"""Write test-data/structures/ from the PDB entries in three Debian packages.

    python -m scripts.test_data.structure DOC

DOC is /usr/share/doc with mustang-testdata, theseus-examples and python-biopython-doc. mkdssp must be installed.
library_v1.zip is written only if it is absent: it stands for the files that users already have.
"""

import gzip
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd
from pyfamsa import Aligner, Sequence

import domsieve
from domsieve.formats.fasta import write_fasta

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[2] / "test-data" / "structures"

FINGERS, CYTOCHROMES = "mustang-testdata/examples/pdbs", "theseus/examples/cytochromes"
SOURCES = {
    f"{FINGERS}/1zaa1.pdb": "g.37.1.1",
    f"{FINGERS}/1zaa2.pdb": "g.37.1.1",
    f"{FINGERS}/1ard.pdb": "g.37.1.1",
    f"{CYTOCHROMES}/d1cih__.pdb.gz": "a.3.1.1",
    f"{CYTOCHROMES}/d1lfma_.pdb.gz": "a.3.1.1",
    "theseus/examples/2sdf.pdb.gz": "d.9.1.1",
    "python-biopython-doc/Tests/PDB/1A7G.cif.gz": "d.58.8.1",
    "python-biopython-doc/Tests/PDB/1A8O.cif.gz": "a.28.3.1",
}
ALIGNMENT_SOURCES = {"1zaa1": FINGERS, "d1cih__": CYTOCHROMES}
_CELL = "CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1"


def read_two_models(path: Path) -> str:
    """Read a structure file's text, keeping at most two models."""
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    return re.sub(r"(?ms)^MODEL +3\b.*", "END\n", text)


def align_structures(directory: Path, first: str) -> list[tuple[str, str]]:
    structures = domsieve.read_structures(sorted(directory.glob("*.pdb*")))
    rows = Aligner(threads=1, refine=False).align([Sequence(s.name.encode(), s.sequence.encode()) for s in structures])
    return sorted(((row.id.decode(), row.sequence.decode()) for row in rows), key=lambda row: (row[0] != first, row))


def format_minimal_pdb(structure: domsieve.Structure) -> str:
    """Format the protein's atoms as a PDB file that mkdssp accepts."""
    from Bio.SeqUtils import seq3

    lines = ["HEADER", _CELL]
    for residue, name, (x, y, z) in zip(
        structure.atom_residues, structure.atom_names.astype(str), structure.coordinates, strict=True
    ):
        residue_name = seq3(structure.sequence[residue]).upper()  # type: ignore[no-untyped-call]
        position = f"{x:8.3f}{y:8.3f}{z:8.3f}"
        lines.append(
            f"ATOM  {len(lines):5}  {name:3} {residue_name} A{residue + 1:4}    {position}  1.00  0.00{name[0]:>12}"
        )
    return "\n".join([*lines, "END", ""])


def run_mkdssp(structure: domsieve.Structure) -> Iterator[tuple[str, str, int]]:
    """Yield the structure's name, DSSP state and accessible area for each residue."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "protein.pdb")
        path.write_text(format_minimal_pdb(structure))
        output = subprocess.run(["mkdssp", "--output-format=dssp", path], capture_output=True, text=True, check=True)
    for line in output.stdout.partition("  #  RESIDUE")[2].splitlines()[1:]:
        if line[13] != "!":
            yield structure.name, line[16].replace(" ", "C"), int(line[34:38])


@click.command(help=__doc__)
@click.argument("doc", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(doc: Path) -> None:
    for directory in ("models", "alignments"):
        (OUTPUT_DIRECTORY / directory).mkdir(parents=True, exist_ok=True)
    for source in SOURCES:
        path = OUTPUT_DIRECTORY / "models" / Path(source).name
        data = read_two_models(doc / source).encode()
        path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)
    for name, directory in ALIGNMENT_SOURCES.items():
        write_fasta(align_structures(doc / directory, name), OUTPUT_DIRECTORY / "alignments" / f"{name}.afa")
    classes = [(Path(source).name.partition(".")[0], sccs) for source, sccs in SOURCES.items()]
    domsieve.write_table(pd.DataFrame(classes, columns=["domain", "sccs"]), OUTPUT_DIRECTORY / "classes.tsv")

    structures = domsieve.read_structures(sorted((OUTPUT_DIRECTORY / "models").iterdir()))
    rows = [row for structure in structures for row in run_mkdssp(structure)]
    domsieve.write_table(pd.DataFrame(rows, columns=["structure", "dssp", "area"]), OUTPUT_DIRECTORY / "mkdssp.tsv")
    if not (OUTPUT_DIRECTORY / "library_v1.zip").exists():
        alignments = domsieve.read_alignments(sorted((OUTPUT_DIRECTORY / "alignments").iterdir()))
        library = domsieve.build_fold_library(
            structures, alignments, domsieve.read_classification(OUTPUT_DIRECTORY / "classes.tsv")
        )
        domsieve.write_fold_library(library, OUTPUT_DIRECTORY / "library_v1.zip")


if __name__ == "__main__":
    main()
