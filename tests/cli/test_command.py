"""Warnings and the translation of library messages."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import domsieve
from domsieve.cli.genome_options import GenomeOptions
from domsieve.cli.main import domsieve as command_group
from domsieve.errors import warn

HITS = "genome,protein,family,evalue\n" + "".join(f"{genome},p,x,1e-30\n" for genome in "abc")


@pytest.mark.parametrize(
    ("command", "message", "expected"),
    [
        ("cluster", "`max_evalue` and `thresholds`", "--max-evalue and --sweep-threshold"),
        ("consistency", "`max_evalue`", "--domain-evalue"),
        ("flag", "`tree`, `rounds`, `domsieve tree`, max_evalue", "--tree, `rounds`, `domsieve tree`, max_evalue"),
    ],
)
def test_translate_message(command, message, expected):
    assert command_group.commands[command].translate_message(message) == expected


def test_error_names_parameter_in_python_and_option_on_command_line(run_cli, write_file):
    path = write_file(HITS)
    with pytest.raises(domsieve.InputError, match=r"^`max_evalue` must be finite and >= 0; got -1\.$"):
        domsieve.build_tree(domsieve.read_assignments(path), max_evalue=-1)
    result = run_cli("tree", path, "--max-evalue", "inf")
    assert (result.status, result.stderr) == (2, "Error: --max-evalue must be finite and >= 0; got inf.\n")


def test_start_run_writes_sorted_unique_warnings_from_threads_first(run_cli, write_file, monkeypatch):
    read_inputs = GenomeOptions.read_inputs

    def warn_and_read(options):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(warn, ["Set `seed`.", "Check input.", "Set `seed`."]))
        return read_inputs(options)

    monkeypatch.setattr(GenomeOptions, "read_inputs", warn_and_read)
    summary = run_cli("tree", write_file(HITS)).table("summary")
    assert summary.query("item == 'warning'")["value"].to_dict() == {0: "Check input.", 1: "Set --seed."}


def test_warn_is_attributed_to_caller_of_library(write_file):
    with pytest.warns(domsieve.DomsieveWarning, match="few or no weak hits") as records:
        domsieve.flag_isolated(domsieve.read_assignments(write_file(HITS)))
    assert records[0].filename == __file__
