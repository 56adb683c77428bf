"""The workflows as they are published: their steps name the tools of one Tool Shed revision."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from scripts.local_galaxy import paths


@dataclass(frozen=True)
class Revision:
    shed_url: str
    owner: str
    name: str
    changeset: str

    @property
    def host(self) -> str:
        return urlsplit(self.shed_url).netloc


def read_shed_settings() -> dict[str, Any]:
    return dict(yaml.safe_load(paths.SHED_SETTINGS.read_text()))


def write_shed_workflow(workflow_file: Path, revision: Revision, parent: Path) -> Path:
    """Copy a workflow's directory into `parent`, with files in place of links, and return the rewritten workflow."""
    directory = shutil.copytree(workflow_file.parent, parent / workflow_file.parent.name, dirs_exist_ok=True)
    workflow = json.loads(workflow_file.read_text())
    for step in workflow["steps"].values():
        if (step.get("tool_id") or "").startswith("domsieve_"):
            step |= _build_shed_fields(step["tool_id"], step["tool_version"], revision)
    written = directory / workflow_file.name
    written.write_text(json.dumps(workflow, indent=4, ensure_ascii=False) + "\n")
    return written


def _build_shed_fields(tool_id: str, version: str, revision: Revision) -> dict[str, Any]:
    full_id = f"{revision.host}/repos/{revision.owner}/{revision.name}/{tool_id}/{version}"
    repository = {
        "changeset_revision": revision.changeset,
        "name": revision.name,
        "owner": revision.owner,
        "tool_shed": revision.host,
    }
    return {"content_id": full_id, "tool_id": full_id, "tool_shed_repository": repository}
