import pandas as pd

import domsieve
from tests.helpers import TEST_DATA

EXAMPLE_DIRECTORY = TEST_DATA / "linkers"
PROTEOMES = [EXAMPLE_DIRECTORY / "alder.faa", EXAMPLE_DIRECTORY / "birch.faa"]
FUSION_BOUNDARY = 82
"""The length of the first domain of fusion.pdb."""


def load_example():
    return domsieve.locate_domains(
        domsieve.read_proteins(PROTEOMES), domsieve.read_assignments(EXAMPLE_DIRECTORY / "domains.tsv")
    )


def make_domains(proteins, *hits, columns=("protein", "family", "start", "end")):
    """Locate `hits` on `proteins`, or on a single protein p if `proteins` is a length."""
    if isinstance(proteins, int):
        proteins = domsieve.Proteins.from_sequences({"p": ("MKVLAEDWCH" * proteins)[:proteins]})
    frame = pd.DataFrame(hits, columns=list(columns))
    return domsieve.locate_domains(
        proteins, domsieve.Assignments.from_frame(frame.assign(genome=frame.get("genome", "g")))
    )


def load_fusion():
    return domsieve.read_structures(EXAMPLE_DIRECTORY / "fusion.pdb")[0]
