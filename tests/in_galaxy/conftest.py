from pathlib import Path


def pytest_ignore_collect(config):
    """Leave this directory out of the library's tests, whose environment has no Galaxy."""
    return config.rootpath != Path(__file__).parent or None
