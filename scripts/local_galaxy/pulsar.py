"""A Pulsar that stands for another machine: it can see neither the tools nor Galaxy's data."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scripts.local_galaxy import paths
from scripts.local_galaxy.archive import BUBBLEWRAP, unpack_archive, validate_in_sandbox
from scripts.local_galaxy.configuration import Site, create_linked_resolver, fill_template
from scripts.local_galaxy.jobs import Job
from scripts.local_galaxy.processes import LOOPBACK, build_environment, find_free_port, start_service


@contextmanager
def start_pulsar_site(galaxy_state: Path) -> Iterator[Site]:
    """Run Pulsar for the length of a `with` block, and describe a Galaxy that sends its jobs there."""
    # Galaxy finds the files to send by following no links, so it needs the archive's tools.
    tools = unpack_archive(galaxy_state / "tools")
    state = galaxy_state / "pulsar"
    state.mkdir()
    port, token = find_free_port(), secrets.token_hex(12)
    settings = fill_template("pulsar", state, token=token, resolver=json.dumps(create_linked_resolver(state)))
    server_file = state / "server.ini"
    server_file.write_text(f"[server:main]\nhost = {LOOPBACK}\nport = {port}\n[app:main]\napp_config = {settings}\n")

    launcher = [*BUBBLEWRAP, "--tmpfs", str(paths.CHECKOUT), "--bind", str(state), str(state)]
    for environment in (paths.PULSAR_ENV, paths.TOOL_ENV):
        launcher += ["--ro-bind", str(environment), str(environment)]
    (galaxy_state / "data").mkdir()
    for hidden in (paths.LIBRARY, paths.TOOLS, galaxy_state / "tools", galaxy_state / "data"):
        validate_in_sandbox(launcher, "!", "-e", hidden)

    command = [*launcher, str(paths.PULSAR_ENV / "bin" / "pulsar-serve"), str(server_file)]
    with start_service(command, log=state / "pulsar.log", environment=build_environment(paths.PULSAR_ENV)) as pulsar:
        pulsar.wait_for_log("Booting worker")
        runner = {
            "load": "galaxy.jobs.runners.pulsar:PulsarRESTJobRunner",
            "url": f"http://{LOOPBACK}:{port}/",
            "private_token": token,
            "default_file_action": "transfer",
            "dependency_resolution": "remote",
        }
        yield Site(tools, remote_runner=runner)


def is_staged_job(job: Job) -> bool:
    return "/pulsar/staging/" in job["command_line"].partition("PYTHONPATH=")[2].partition(" ")[0]
