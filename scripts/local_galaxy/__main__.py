"""The command line behind the Makefile's Galaxy targets."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import click

from scripts.local_galaxy import paths
from scripts.local_galaxy.archive import create_read_only_site
from scripts.local_galaxy.conda import CONDA_RESOLVER, check_resolved, create_environment, solve_requirements
from scripts.local_galaxy.configuration import JOB_LIMITS, Site
from scripts.local_galaxy.credentials import TEST_ID_SECRET
from scripts.local_galaxy.errors import LocalGalaxyError
from scripts.local_galaxy.example_history import HISTORY_NAME, ensure_example_history, ensure_workflows
from scripts.local_galaxy.jobs import validate_all_jobs
from scripts.local_galaxy.planemo import run_planemo_tests, write_planemo_config
from scripts.local_galaxy.processes import POLL_SECONDS, exit_on_stop_signals
from scripts.local_galaxy.pulsar import is_staged_job, start_pulsar_site
from scripts.local_galaxy.server import Galaxy, start_galaxy
from scripts.local_galaxy.shed import install_revision, start_shed_with_suite
from scripts.local_galaxy.shed_workflows import Revision, read_shed_settings, write_shed_workflow

WELCOME = """
Galaxy is at {galaxy.url}
  log in as  {galaxy.user.email}
  password   {galaxy.user.password}
  history    {history}
To test a tool in it:
  {planemo} --config {planemo_config} test tools/TOOL.xml
Ctrl-C stops it."""

targets_argument = click.argument(
    "targets", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)


@click.group()
def main() -> None:
    """Run a local Galaxy with the tools of this checkout. TARGETS are files of tools and workflows."""
    exit_on_stop_signals()


@main.command()
@click.option("--port", type=click.IntRange(0, 65535), required=True)
def serve(port: int) -> None:
    """Serve until Ctrl-C, keeping histories from one run to the next."""
    click.echo(f"Starting Galaxy, which takes about a minute. Its logs are in {paths.SERVED_STATE}")
    with start_galaxy(paths.SERVED_STATE, port=port) as galaxy:
        ensure_example_history(galaxy.create_client(galaxy.user))
        ensure_workflows(galaxy.create_client(galaxy.user))
        click.echo(
            WELCOME.format(
                galaxy=galaxy,
                history=HISTORY_NAME,
                planemo=paths.PLANEMO.relative_to(paths.CHECKOUT),
                planemo_config=write_planemo_config(galaxy).relative_to(paths.CHECKOUT),
            )
        )
        while True:
            for service in galaxy.services:
                service.check_running()
            time.sleep(POLL_SECONDS)


@main.command()
@targets_argument
def test(targets: tuple[Path, ...]) -> None:
    """Test TARGETS in place. Python files among them are for pytest."""
    with _create_state_directory() as state, _start_test_galaxy(state, Site()) as galaxy:
        if for_planemo := [target for target in targets if target.suffix != ".py"]:
            run_planemo_tests(galaxy, for_planemo)
        if for_pytest := [target for target in targets if target.suffix == ".py"]:
            _run_against(galaxy, [sys.executable, "-m", "pytest", *for_pytest])


@main.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
def run(command: tuple[str, ...]) -> None:
    """Run COMMAND with GALAXY_URL and GALAXY_USER_KEY set for a fresh Galaxy."""
    with _create_state_directory() as state, _start_test_galaxy(state, Site()) as galaxy:
        _run_against(galaxy, command)


@main.command()
@targets_argument
def test_archive(targets: tuple[Path, ...]) -> None:
    """Test TARGETS with the tools of the archive, unpacked into a read-only directory."""
    with _create_state_directory() as state, create_read_only_site() as site, _start_test_galaxy(state, site) as galaxy:
        run_planemo_tests(galaxy, targets)
        directory = str(site.tools[0].parent)
        validate_all_jobs(galaxy, f"ran from {directory}", lambda job: directory in job["command_line"])


@main.command()
@targets_argument
def test_shed(targets: tuple[Path, ...]) -> None:
    """Test TARGETS with the tools installed from a local Tool Shed."""
    with (
        _create_state_directory() as state,
        start_shed_with_suite(state / "shed") as revision,
        _start_test_galaxy(state, Site(tools=(), shed_url=revision.shed_url)) as galaxy,
    ):
        install_revision(galaxy, revision)
        published = [
            write_shed_workflow(target, revision, state / "workflows") if target.suffix == ".ga" else target
            for target in targets
        ]
        run_planemo_tests(galaxy, published)
        claim = f"ran revision {revision.changeset} from the Tool Shed"
        validate_all_jobs(galaxy, claim, lambda job: revision.changeset in job["command_line"])


@main.command()
@targets_argument
def solve_conda(targets: tuple[Path, ...]) -> None:
    """Check that conda-forge satisfies the pins of the tools TARGETS."""
    solve_requirements(targets)


@main.command()
@targets_argument
def test_conda(targets: tuple[Path, ...]) -> None:
    """Test the tools TARGETS in conda environments with their pinned requirements."""
    for target in targets:
        create_environment(target)
    with _create_state_directory() as state, _start_test_galaxy(state, Site(resolver=CONDA_RESOLVER)) as galaxy:
        for target in targets:
            check_resolved(galaxy, target)
        run_planemo_tests(galaxy, targets)


@main.command()
@targets_argument
def test_pulsar(targets: tuple[Path, ...]) -> None:
    """Test TARGETS with the jobs sent to a Pulsar."""
    with (
        _create_state_directory() as state,
        start_pulsar_site(state) as site,
        _start_test_galaxy(state, site) as galaxy,
    ):
        run_planemo_tests(galaxy, targets)
        validate_all_jobs(galaxy, "ran in Pulsar, on its staged copy of the library", is_staged_job)


@main.command("shed-workflows")
@click.option("--shed-url", required=True)
@click.option("--changeset", required=True)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True)
@targets_argument
def write_shed_workflows(shed_url: str, changeset: str, out: Path, targets: tuple[Path, ...]) -> None:
    """Write the workflows TARGETS as they are published, for one revision in a Tool Shed."""
    suite = read_shed_settings()
    for target in targets:
        click.echo(write_shed_workflow(target, Revision(shed_url, suite["owner"], suite["name"], changeset), out))


@contextmanager
def _create_state_directory() -> Iterator[Path]:
    """A directory for the servers of one test run, which is kept only if that fails."""
    state = Path(tempfile.mkdtemp(prefix="galaxy-test-", dir=paths.LOCAL))
    click.echo(f"Starting Galaxy, which takes about a minute. Its logs are in {state}")
    yield state
    shutil.rmtree(state)


def _start_test_galaxy(state: Path, site: Site) -> AbstractContextManager[Galaxy]:
    return start_galaxy(state, site, id_secret=TEST_ID_SECRET)


def _run_against(galaxy: Galaxy, command: Sequence[str | Path]) -> None:
    variables = {
        "GALAXY_URL": galaxy.url,
        "GALAXY_USER_KEY": galaxy.user.api_key,
        "GALAXY_JOB_LIMITS": str(galaxy.state / JOB_LIMITS),
    }
    if status := subprocess.call(command, env=os.environ | variables):
        raise LocalGalaxyError(
            f"{Path(command[0]).name} ended with status {status}. Galaxy's logs are in {galaxy.state}"
        )


if __name__ == "__main__":
    main()
