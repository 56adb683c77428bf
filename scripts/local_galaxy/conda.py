"""The tools' conda environments, built without Bioconda: its packages come from PyPI and from the PATH."""

import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
from galaxy.tool_util.deps.conda_util import CondaTarget, hash_conda_packages
from galaxy.util import xml_macros

from scripts.local_galaxy import paths
from scripts.local_galaxy.errors import LocalGalaxyError
from scripts.local_galaxy.server import Galaxy
from scripts.local_galaxy.toolbox import get_loaded_tool_ids

BIOCONDA_LIBRARIES = {"pyfamsa", "pyhmmer"}
BIOCONDA_PROGRAMS = {"blast", "diamond"}

CONDA_RESOLVER = {
    "type": "conda",
    "prefix": str(paths.CONDA),
    "ensure_channels": "conda-forge",
    "auto_init": False,
    "auto_install": False,
    "read_only": True,
}


def solve_requirements(tools: Iterable[Path]) -> None:
    """Raise unless conda-forge can satisfy each tool's pins together. Nothing is installed."""
    tools_by_pins: dict[frozenset[str], list[str]] = {}
    for tool in tools:
        tools_by_pins.setdefault(_select_conda_forge_pins(_read_requirements(tool)), []).append(tool.stem)
    for pins, tool_names in tools_by_pins.items():
        click.echo(f"Solving the pins of {', '.join(tool_names)}")
        _run_micromamba_create(paths.LOCAL / "dry-run", pins, "--dry-run")


def create_environment(tool: Path) -> None:
    """Create the environment of `tool` under the name that Galaxy's resolver looks up, unless it exists."""
    requirements = _read_requirements(tool)
    prefix = paths.CONDA / "envs" / f"mulled-v1-{hash_conda_packages(requirements)}"
    stamp = prefix / ".installed"
    if stamp.exists():
        return
    click.echo(f"Creating the environment of {tool.stem}")
    _run_micromamba_create(prefix, _select_conda_forge_pins(requirements))
    if libraries := [
        f"{requirement.package}=={requirement.version}"
        for requirement in requirements
        if requirement.package in BIOCONDA_LIBRARIES
    ]:
        _run_installer([paths.UV, "pip", "install", "--python", prefix, *libraries])
    stamp.touch()


def check_resolved(galaxy: Galaxy, tool: Path) -> None:
    """Raise unless Galaxy resolves every requirement of `tool` to its conda environment."""
    administration = galaxy.create_client(galaxy.admin)
    packages = administration.tools.requirements(get_loaded_tool_ids(administration)[tool.name])
    # A job that lacks a requirement would go on in Galaxy's own environment, which has several of them.
    if missing := [
        requirement["name"]
        for requirement in packages
        if requirement["dependency_type"] != "conda" or not requirement["exact"]
    ]:
        raise LocalGalaxyError(f"{tool.stem}: {', '.join(missing)} not resolved: see {galaxy.state / 'web.log'}")


def _read_requirements(tool: Path) -> list[CondaTarget]:
    return [
        CondaTarget(requirement.text, requirement.get("version"))
        for requirement in xml_macros.load(str(tool)).iter("requirement")
    ]


def _select_conda_forge_pins(requirements: Iterable[CondaTarget]) -> frozenset[str]:
    bioconda_packages = BIOCONDA_LIBRARIES | BIOCONDA_PROGRAMS
    return frozenset(
        requirement.package_specifier for requirement in requirements if requirement.package not in bioconda_packages
    )


def _run_micromamba_create(prefix: Path, pins: Iterable[str], *options: str) -> None:
    channels = ["--override-channels", "--channel", "conda-forge"]
    _run_installer(["micromamba", "create", "--yes", "--prefix", prefix, *channels, *options, *sorted(pins)])


def _run_installer(command: Sequence[str | Path]) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise LocalGalaxyError(f"{Path(command[0]).name} exited with status {result.returncode}:\n{result.stderr}")
