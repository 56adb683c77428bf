"""Check where and how Galaxy ran the tools, which passing tests do not tell."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from scripts.local_galaxy.errors import LocalGalaxyError
from scripts.local_galaxy.server import Galaxy

Job = Mapping[str, Any]


def validate_all_jobs(galaxy: Galaxy, claim: str, predicate: Callable[[Job], bool]) -> None:
    """Raise unless domsieve's tools have had jobs, and all of them did what `claim` says."""
    api = galaxy.create_client(galaxy.admin).jobs
    jobs = [
        api.show_job(job["id"], full_details=True)
        for job in galaxy.create_client(galaxy.user).jobs.get_jobs()
        if "domsieve_" in job["tool_id"] and job["state"] != "skipped"  # a workflow's optional steps
    ]
    count = sum(map(predicate, jobs))
    if not jobs or count < len(jobs):
        raise LocalGalaxyError(f"Only {count} of {len(jobs)} jobs {claim}. Logs are in {galaxy.state}")
    click.echo(f"All {count} jobs {claim}.")
