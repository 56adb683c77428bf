"""HMMER's own hmmsearch, as the reference for `assign`."""

import shutil
import subprocess

import pytest


def run_hmmsearch(profiles, proteome):
    """Search with `assign`'s default settings, and return the path of the domain table, beside `profiles`."""
    if not shutil.which("hmmsearch"):
        pytest.skip("HMMER is not installed")
    table = profiles.with_name(f"{proteome.stem}.domtblout")
    settings = ["--noali", "-Z", "3000", "--domZ", "3000", "--domE", "1", "--domtblout", table]
    subprocess.run(["hmmsearch", *settings, profiles, proteome], check=True, capture_output=True)
    return table


def list_hit_rows(assignments):
    return sorted(assignments.to_frame().astype(str).to_numpy().tolist())
