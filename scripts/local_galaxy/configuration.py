"""Write the files that Galaxy reads when it starts."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from xml.etree import ElementTree

from scripts.local_galaxy import paths
from scripts.local_galaxy.credentials import ADMIN_EMAIL, Credentials
from scripts.local_galaxy.toolbox import list_required_packages, list_tool_files

Settings = Mapping[str, object]

JOB_LIMITS = "job_limits.sh"
"""A file in the state directory that every local job reads first. It is empty unless a test sets a limit."""

_COLLECTION_TOOLS = (
    "build_list_1.2.0",
    "extract_dataset",
    "filter_failed_collection_1.1.0",
    "flatten_collection",
    "merge_collection",
    "relabel_from_file",
)


@dataclass(frozen=True)
class Site:
    """How a Galaxy differs from the one that runs this checkout's tools in place."""

    tools: Sequence[Path] = field(default_factory=list_tool_files)
    shed_url: str | None = None
    resolver: Settings | None = None
    """A dependency resolver to use instead of `create_linked_resolver`."""
    remote_runner: Settings | None = None
    """The job runner for everything but uploads."""
    launcher: Sequence[str] = ()
    """A command to start Galaxy under, and with it the local jobs."""


def write_configuration(state: Path, url: str, credentials: Credentials, site: Site) -> Path:
    """Configure a Galaxy that keeps everything under `state`, and return its galaxy.yml."""
    _write_tool_panel(state / "tool_conf.xml", site.tools)
    _write_sheds(state / "tool_sheds_conf.xml", site.shed_url)
    (state / JOB_LIMITS).write_text("")
    _prepare_database(state / "data" / "galaxy.sqlite")
    return fill_template(
        "galaxy",
        state,
        url=url,
        admin_email=ADMIN_EMAIL,
        bootstrap_key=credentials.bootstrap_key,
        id_secret=credentials.id_secret,
        data_tables=paths.DATA_TABLES,
        resolver=json.dumps(site.resolver or create_linked_resolver(state)),
        job_config=json.dumps(_build_job_config(state, site.remote_runner)),
    )


def fill_template(name: str, state: Path, **values: object) -> Path:
    """Write `state`/NAME.yml from NAME.template.yml."""
    template = Template(Path(__file__).with_name(f"{name}.template.yml").read_text())
    config_file = state / f"{name}.yml"
    config_file.write_text(template.substitute(values, state=state))
    return config_file


def create_linked_resolver(state: Path) -> Settings:
    """Resolve every requirement, whatever its version, to the one environment from PyPI."""
    base_path = state / "dependencies"
    for package in list_required_packages():
        link = base_path / package / "default"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(paths.TOOL_ENV)
    return {"type": "galaxy_packages", "versionless": True, "base_path": str(base_path)}


def _prepare_database(path: Path) -> None:
    """With a write-ahead log, readers and the writer do not wait for each other."""
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")


def _build_job_config(state: Path, remote: Settings | None) -> Settings:
    runners: dict[str, Settings] = {"local": {"load": "galaxy.jobs.runners.local:LocalJobRunner", "workers": 3}}
    environments: dict[str, Settings] = {"local": {"runner": "local", "env": [{"file": str(state / JOB_LIMITS)}]}}
    if remote:
        runners["remote"] = {"load": remote["load"]}
        environments["remote"] = {"runner": "remote", **remote}
    return {
        "runners": runners,
        "execution": {"default": "remote" if remote else "local", "environments": environments},
        "tools": [{"class": "local", "environment": "local"}],
    }


def _write_tool_panel(destination: Path, tools: Sequence[Path]) -> None:
    sections = {
        "Get Data": ["data_source/upload.xml"],
        "domsieve": [str(tool) for tool in tools],
        "Collection Operations": [f"${{model_tools_path}}/{name}.xml" for name in _COLLECTION_TOOLS],
    }
    toolbox = ElementTree.Element("toolbox")
    for name, files in sections.items():
        section = ElementTree.SubElement(toolbox, "section", id=name.lower().replace(" ", "_"), name=name)
        for file in files:
            ElementTree.SubElement(section, "tool", file=file)
    ElementTree.ElementTree(toolbox).write(destination)


def _write_sheds(destination: Path, url: str | None) -> None:
    sheds = ElementTree.Element("tool_sheds")
    if url:
        ElementTree.SubElement(sheds, "tool_shed", name="Local Tool Shed", url=url)
    ElementTree.ElementTree(sheds).write(destination)
