"""Start and stop Galaxy: its web server, which also runs the jobs, and one Celery worker."""

import fcntl
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bioblend.galaxy import GalaxyInstance

from scripts.local_galaxy import paths
from scripts.local_galaxy.accounts import Account, ensure_account
from scripts.local_galaxy.configuration import Site, write_configuration
from scripts.local_galaxy.credentials import ADMIN_EMAIL, USER_EMAIL, load_or_generate_credentials
from scripts.local_galaxy.errors import LocalGalaxyError
from scripts.local_galaxy.processes import LOOPBACK, Service, build_environment, find_free_port, start_service
from scripts.local_galaxy.toolbox import check_loaded

PROGRAMS = paths.GALAXY_ENV / "bin"
WORKER_OPTIONS = (
    "--pool=threads",
    "--concurrency=2",
    "--queues=celery,galaxy.internal,galaxy.external",
    "--loglevel=INFO",
)


@dataclass(frozen=True)
class Galaxy:
    """A running Galaxy."""

    url: str
    state: Path
    admin: Account
    user: Account
    services: tuple[Service, ...]

    def create_client(self, account: Account) -> GalaxyInstance:
        return GalaxyInstance(self.url, key=account.api_key)


@contextmanager
def start_galaxy(
    state: Path, site: Site | None = None, *, port: int = 0, id_secret: str | None = None
) -> Iterator[Galaxy]:
    """Run a Galaxy for the length of a `with` block.

    It keeps its configuration, database, datasets and logs in `state`, an absolute path, and carries on
    from whatever an earlier run left there. Port 0 stands for any free port. `id_secret` makes a new
    Galaxy's ids repeatable.
    """
    if re.search(r"[^\w./+-]", f"{paths.CHECKOUT}{state}"):
        raise LocalGalaxyError(
            f"Galaxy's job scripts do not quote paths: move {paths.CHECKOUT} to a path without spaces "
            "or special characters, and delete its .local directory."
        )
    site = site or Site()
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(_lock_state_directory(state))
        address = f"{LOOPBACK}:{find_free_port(port)}"
        url = f"http://{address}"
        credentials = load_or_generate_credentials(state, id_secret)
        environment = build_environment(paths.GALAXY_ENV) | {
            "GALAXY_CONFIG_FILE": str(write_configuration(state, url, credentials, site))
        }

        web_command = [*site.launcher, str(PROGRAMS / "galaxy-web"), "--bind", address]
        web = stack.enter_context(start_service(web_command, log=state / "web.log", environment=environment))
        web.wait_for_log("Uvicorn running on")

        # The worker comes second because it needs the database that the web server creates.
        worker_command = [str(PROGRAMS / "celery"), "--app=galaxy.celery", "worker", *WORKER_OPTIONS]
        worker = stack.enter_context(start_service(worker_command, log=state / "worker.log", environment=environment))

        bootstrap = GalaxyInstance(url, key=credentials.bootstrap_key)
        admin = ensure_account(bootstrap, ADMIN_EMAIL, credentials.admin_password)
        user = ensure_account(bootstrap, USER_EMAIL, credentials.user_password)
        check_loaded(bootstrap, site.tools, web.log)
        worker.wait_for_log(" ready.")
        yield Galaxy(url, state, admin, user, services=(web, worker))


@contextmanager
def _lock_state_directory(state: Path) -> Iterator[None]:
    with (state / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise LocalGalaxyError(f"A Galaxy is already running from {state}: stop it first.") from error
        yield
