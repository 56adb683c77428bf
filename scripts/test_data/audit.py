"""Write the test data of `audit`, from that of `flag`."""

from pathlib import Path

import pandas as pd

import domsieve
from scripts.test_data.content import CARRIERS, TEST_DATA

_LATER_EVALUE = 1e-3


def main(directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    second = domsieve.read_assignments(
        TEST_DATA / "psiblast.tsv",
        family_map=TEST_DATA / "query_families.tsv",
        protein_genomes=TEST_DATA / "proteins.tsv",
    )
    domsieve.write_table(second.to_frame().sort_values(["genome", "protein", "evalue"]), directory / "second.tsv")
    hits = domsieve.read_assignments(TEST_DATA.glob("hmmsearch/*.domtblout")).to_frame()
    domsieve.write_table(hits[hits["evalue"] <= _LATER_EVALUE], directory / "later.tsv")
    classes = ["planted" if family.startswith("planted") else "inherited" for family in CARRIERS]
    domsieve.write_table(pd.DataFrame({"family": list(CARRIERS), "class": classes}), directory / "classes.tsv")
    sources = [carriers.split()[0] for carriers in CARRIERS.values()]
    domsieve.write_table(pd.DataFrame({"family": list(CARRIERS), "genome": sources}), directory / "sources.tsv")


if __name__ == "__main__":
    main(TEST_DATA / "audit")
