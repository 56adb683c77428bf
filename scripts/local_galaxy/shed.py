"""A Tool Shed that holds the suite, and installation from it."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bioblend.toolshed import ToolShedInstance

from scripts.local_galaxy import paths
from scripts.local_galaxy.configuration import fill_template
from scripts.local_galaxy.credentials import TEST_ID_SECRET
from scripts.local_galaxy.planemo import run_planemo
from scripts.local_galaxy.processes import LOOPBACK, build_environment, find_free_port, start_service
from scripts.local_galaxy.server import PROGRAMS, Galaxy
from scripts.local_galaxy.shed_workflows import Revision, read_shed_settings
from scripts.local_galaxy.toolbox import check_loaded, list_tool_files


@contextmanager
def start_shed_with_suite(state: Path) -> Iterator[Revision]:
    """Run a new Tool Shed for the length of a `with` block, with the checkout uploaded to it."""
    state.mkdir()
    port, bootstrap_key = find_free_port(), secrets.token_hex(12)
    url = f"http://{LOOPBACK}:{port}"
    settings = fill_template("tool_shed", state, url=url, bootstrap_key=bootstrap_key, id_secret=TEST_ID_SECRET)
    environment = build_environment(paths.GALAXY_ENV) | {"TOOL_SHED_CONFIG_FILE": str(settings)}
    application = "tool_shed.webapp.fast_factory:factory"
    command = [str(PROGRAMS / "uvicorn"), "--factory", application, f"--host={LOOPBACK}", f"--port={port}"]
    with start_service(command, log=state / "shed.log", environment=environment) as shed:
        shed.wait_for_log("Uvicorn running on")
        yield _upload_suite(ToolShedInstance(url, key=bootstrap_key), state)


def install_revision(galaxy: Galaxy, revision: Revision) -> None:
    """Install the suite as an administrator would, but for its requirements."""
    administration = galaxy.create_client(galaxy.admin)
    administration.toolshed.install_repository_revision(
        revision.shed_url, revision.name, revision.owner, revision.changeset, tool_panel_section_id="domsieve"
    )
    check_loaded(administration, list_tool_files(), galaxy.state / "web.log")


def _upload_suite(shed: ToolShedInstance, state: Path) -> Revision:
    suite = read_shed_settings()
    owner = {"username": suite["owner"], "email": "owner@example.org", "password": secrets.token_hex(12)}
    shed.make_post_request(f"{shed.url}/users", owner)
    for category in suite["categories"]:
        shed.make_post_request(f"{shed.url}/categories", {"name": category, "description": category})

    config_file = state / "planemo.yml"
    config_file.write_text(json.dumps({"sheds": {"local": {"url": shed.base_url, **owner}}}))
    run_planemo("--config", config_file, "shed_create", "--shed_target=local", paths.CHECKOUT, log=state / "upload.log")
    (changeset,) = shed.repositories.get_ordered_installable_revisions(suite["name"], suite["owner"])
    return Revision(shed.base_url, suite["owner"], suite["name"], changeset)
