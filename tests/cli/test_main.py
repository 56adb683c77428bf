import subprocess
import sys

from domsieve import VERSION
from domsieve.cli.main import domsieve


def test_main_help_imports_nothing_heavy():
    for command in domsieve.commands:
        call = [sys.executable, "-X", "importtime", "-m", "domsieve", command, "--help"]
        result = subprocess.run(call, capture_output=True, text=True, check=True)
        assert "--out" in result.stdout
        assert not {"numpy", "pyarrow", "matplotlib"} & set(result.stderr.split())


def test_main_prints_version():
    assert subprocess.check_output([sys.executable, "-m", "domsieve", "--version"], text=True).split()[1] == VERSION
