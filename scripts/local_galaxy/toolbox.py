"""The tools, on disk and as Galaxy has loaded them."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from bioblend.galaxy import GalaxyInstance

from scripts.local_galaxy.errors import LocalGalaxyError
from scripts.local_galaxy.paths import TOOLS


def list_tool_files(directory: Path = TOOLS) -> list[Path]:
    return sorted(directory.glob("domsieve_*.xml"))


def list_required_packages() -> set[str]:
    return {item.text for path in TOOLS.glob("*.xml") for item in _read_xml(path).iter("requirement") if item.text}


def get_loaded_tool_ids(administration: GalaxyInstance) -> dict[str, str]:
    """Map the name of each tool's file to its id. Galaxy shows the files only to an administrator."""
    return {Path(tool["config_file"]).name: tool["id"] for tool in administration.tools.get_tools()}


def check_loaded(administration: GalaxyInstance, tools: Iterable[Path], log: Path) -> None:
    """Galaxy goes on without a tool that it cannot load, and says so only in its log."""
    if missing := {path.name for path in tools} - set(get_loaded_tool_ids(administration)):
        raise LocalGalaxyError(f"Galaxy could not load {', '.join(sorted(missing))}: see {log}")


def _read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, OSError) as error:
        raise LocalGalaxyError(f"Cannot read {path}: {error}") from error
