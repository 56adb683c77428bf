import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from domsieve.cli.main import main
from domsieve.cli.output_record import RECORD
from tests.helpers import ROOT
from tests.shared_data import get_data_directory

ESCAPE = re.compile("^'(?=[=+@-])")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    return get_data_directory(ROOT.parent / "shared")


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a temporary file, and returns its path."""

    def save(content, name="dataset_1.dat"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@dataclass
class CommandResult:
    status: int
    stdout: str
    stderr: str
    out: Path

    def table(self, name):
        """Read an output table with every cell as text."""
        table = pd.read_csv(self.out / f"{name}.tsv", sep="\t", dtype=str, keep_default_na=False)
        # Remove the apostrophe that keeps a spreadsheet from evaluating a name.
        return table.replace(ESCAPE, "", regex=True).rename(columns=lambda name: re.sub(ESCAPE, "", name))

    @property
    def summary(self):
        return dict(self.table("summary").itertuples(index=False))

    @property
    def files(self):
        paths = [path for path in self.out.rglob("*") if path.is_file() and path.name != RECORD]
        return {str(path.relative_to(self.out)): path.read_bytes() for path in paths}


@pytest.fixture
def run_cli(tmp_path, capsys):
    """Return a function that runs a command in this process, by default without figures."""

    def call(*arguments, out="out", plots=False):
        status = main([*map(str, arguments), "--out", str(tmp_path / out), *([] if plots else ["--no-plots"])])
        return CommandResult(status, *capsys.readouterr(), tmp_path / out)

    return call
