"""Point planemo at a running Galaxy."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click

from scripts.local_galaxy import paths
from scripts.local_galaxy.errors import LocalGalaxyError
from scripts.local_galaxy.server import Galaxy
from scripts.local_galaxy.toolbox import get_loaded_tool_ids

# One planemo runs one test at a time, and waits for most of it.
PARALLEL_RUNS = 4
# planemo would wait a day for a job that is stuck.
TEST_TIMEOUT_SECONDS = 600

Result = Mapping[str, Any]


def run_planemo(*arguments: str | Path, log: Path) -> None:
    """Run planemo, showing what it said only if it fails."""
    with log.open("w") as output:
        status = subprocess.call([paths.PLANEMO, *arguments], stdout=output, stderr=subprocess.STDOUT)
    if status:
        raise LocalGalaxyError(f"planemo ended with status {status}:\n{log.read_text()}")


def write_planemo_config(galaxy: Galaxy) -> Path:
    """Write a file for `planemo --config`, which keeps the API keys off the command line."""
    paths.TEST_REPORTS.mkdir(parents=True, exist_ok=True)
    settings = {
        "default_engine": "external_galaxy",
        "default_galaxy_url": galaxy.url,
        "default_galaxy_admin_key": galaxy.admin.api_key,
        "default_galaxy_user_key": galaxy.user.api_key,
        "default_test_output": str(paths.TEST_REPORTS / "report.html"),
        "default_test_output_json": str(paths.TEST_REPORTS / "report.json"),
    }
    config_file = galaxy.state / "planemo.yml"
    config_file.write_text(json.dumps(settings, indent=2) + "\n")  # JSON is valid YAML.
    return config_file


def run_planemo_tests(galaxy: Galaxy, targets: Sequence[Path]) -> None:
    """Test workflow files, and Galaxy's copies of tool files. Raise unless each has tests, and all run and pass."""
    config_file = write_planemo_config(galaxy)
    administration = galaxy.create_client(galaxy.admin)
    tool_ids = get_loaded_tool_ids(administration)

    def test(target: Path) -> tuple[list[Result], list[str]]:
        # From a tool's file planemo takes only its id and version: the tests and their data come from Galaxy.
        results = _run_target_tests(config_file, target, galaxy.state / "reports" / target.stem)
        failures = list(_iter_failures(results)) if results else [f"{target.stem}: no test ran"]
        if tool_id := tool_ids.get(target.name):
            failures += _iter_skipped_tests(administration.tools.get_tool_tests(tool_id), target.stem, results)
        click.echo(f"{target.stem}: {'FAILED' if failures else f'{len(results)} passed'}")
        return results, failures

    with ThreadPoolExecutor(PARALLEL_RUNS) as executor:
        outcomes = list(executor.map(test, targets))
    _write_report([result for results, _ in outcomes for result in results], galaxy.state)
    if problems := [failure for _, failures in outcomes for failure in failures]:
        raise LocalGalaxyError("\n".join([f"The tests did not pass. Logs are in {galaxy.state}", *problems]))


def _run_target_tests(config_file: Path, target: Path, directory: Path) -> list[Result]:
    directory.mkdir(parents=True, exist_ok=True)
    report = directory / "report.json"
    report.unlink(missing_ok=True)
    options = [
        f"--test_timeout={TEST_TIMEOUT_SECONDS}",
        f"--test_output={directory / 'report.html'}",
        f"--test_output_json={report}",
    ]
    try:
        run_planemo(
            "--config", config_file, "test", "--no_shed_install", *options, target, log=directory / "planemo.log"
        )
    except LocalGalaxyError:
        if not report.exists():
            raise
    return list(json.loads(report.read_text())["tests"])


def _iter_failures(results: Sequence[Result]) -> Iterator[str]:
    # planemo prints only the names of failed tests, which is too little for a CI log.
    for result in results:
        data = result["data"]
        # It also passes a test that expects failure when Galaxy refused the form and no job ran.
        if data["status"] != "success" or data.get("execution_problem"):
            reasons = filter(None, [data.get("execution_problem"), *(data.get("output_problems") or [])])
            yield f"{result['id']}: {'; '.join(reasons) or data['status']}"


def _iter_skipped_tests(tests: Sequence[Mapping[str, Any]], tool_id: str, results: Sequence[Result]) -> Iterator[str]:
    # planemo silently drops a test that Galaxy cannot parse, and still reports success.
    ran = {result["id"] for result in results}
    for test in tests:
        if (test_id := f"{tool_id}-{test['test_index']}") not in ran:
            yield f"{test_id} did not run: {test['exception']}"


def _write_report(results: Sequence[Result], state: Path) -> None:
    report = paths.TEST_REPORTS / "report.json"
    report.write_text(json.dumps({"version": "0.1", "tests": results}))
    run_planemo("test_reports", report, "--test_output", report.with_suffix(".html"), log=state / "report.log")
