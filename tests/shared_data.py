"""Third-party data that may not be redistributed, and so lies beside the checkout."""

import os

import pytest


def get_data_directory(shared_directory):
    """Return `shared_directory`/data, or skip the test. CI fails it instead if `shared_directory` exists."""
    data_directory = shared_directory / "data"
    if not data_directory.is_dir():
        is_required = os.environ.get("CI") == "true" and shared_directory.is_dir()
        (pytest.fail if is_required else pytest.skip)(f"{data_directory} does not exist")
    return data_directory
