"""The page on performance covers the whole suite. Nothing is timed here."""

from pathlib import Path

from benchmarks.speed.job import Job
from benchmarks.speed.sizes import SIZES
from benchmarks.speed.variants import VARIANTS
from domsieve.cli.main import domsieve


def test_speed_benchmark_covers_every_command():
    measured_elsewhere = {"shard", "merge", "orthogroups"}  # by domain_search.py and orthogroups.py
    assert SIZES.keys() == VARIANTS.keys() == domsieve.commands.keys() - measured_elsewhere


def test_job_command_line_passes_options():
    here = Path(__file__)
    job = Job("rocn", [here], {"truth": here, "level": ["family", "fold"]}).add_options(no_plots=True)
    parameters = domsieve.commands["rocn"].make_context("rocn", job.format_command_line(Path("out"))[4:]).params
    assert (parameters["inputs"], parameters["truth"], parameters["levels"], parameters["no_plots"]) == (
        (here,),
        here,
        ("family", "fold"),
        True,
    )
