"""Jobs in a local Galaxy, from submission until their outputs are ready."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bioblend.galaxy import GalaxyInstance
from bioblend.util import attach_file

from benchmarks.speed.job import Job
from benchmarks.speed.timing import Timing
from scripts.local_galaxy import paths
from scripts.local_galaxy.credentials import TEST_ID_SECRET
from scripts.local_galaxy.server import start_galaxy

_POLL_SECONDS = 0.25
_ONE_INPUT = {"assign": "proteome", "cluster": "hits"}
_FIELDS = {"profiles": "library|profiles", "domains": "reference|domains", "engine": "program|engine"}
_DATATYPES = {".tsv": "tabular", ".faa": "fasta", ".afa": "fasta", ".sto": "stockholm", ".hmm": "hmm3", ".h3m": "hmm3"}


class History:
    def __init__(self, client: GalaxyInstance) -> None:
        self.client, self.id = client, client.histories.create_history("timings")["id"]
        self.uploaded = cache(self._upload)

    def measure(self, job: Job) -> Timing:
        if field := _ONE_INPUT.get(job.command):
            form = {field: self._convert_value(*job.inputs)}
        else:
            form = {"given|kind": "collection", "given|inputs": self._convert_value(list(job.inputs))}
        for name, value in job.options.items():
            form |= {"figures": False} if name == "no_plots" else {_FIELDS.get(name, name): self._convert_value(value)}
        start = time.perf_counter()
        self.run_tool(job.command, form)
        return Timing(time.perf_counter() - start)

    def run_tool(self, command: str, form: dict) -> dict[str, dict[str, str]]:
        """Wait for the tool's jobs, and return its output collections by name, as values for another form."""
        response = self.client.tools.run_tool(self.id, f"domsieve_{command.replace('-', '_')}", form)
        self._wait_for_jobs(response)
        collections = response["output_collections"] + response["implicit_collections"]
        return {collection["output_name"]: {"src": "hdca", "id": collection["id"]} for collection in collections}

    def _convert_value(self, value: object) -> object:
        if isinstance(value, list):
            return self.uploaded(tuple(value), as_collection=True)
        return self.uploaded((value,), as_collection=False) if isinstance(value, Path) else value

    def _upload(self, files: Sequence[Path], as_collection: bool) -> dict[str, str]:
        elements = [
            {"src": "files", "name": file.stem, "ext": _DATATYPES.get(file.suffix, file.suffix[1:])} for file in files
        ]
        kind = {"destination": {"type": "hdca" if as_collection else "hdas"}}
        target = (
            kind | {"elements": elements} | ({"collection_type": "list", "name": "inputs"} if as_collection else {})
        )
        attached = {f"files_{index}|file_data": attach_file(str(file)) for index, file in enumerate(files)}
        request = {"history_id": self.id, "targets": json.dumps([target]), **attached}
        response = self.client.make_post_request(f"{self.client.url}/tools/fetch", request, files_attached=True)
        self._wait_for_jobs(response)
        if as_collection:
            return {"src": "hdca", "id": response["output_collections"][0]["id"]}
        return {"src": "hda", "id": response["outputs"][0]["id"]}

    def _wait_for_jobs(self, response: dict) -> None:
        for job in response["jobs"]:
            while (state := self._get_job_state(job["id"])) not in ("ok", "error"):
                time.sleep(_POLL_SECONDS)
            if state != "ok":
                raise RuntimeError(self.client.jobs.show_job(job["id"], full_details=True)["stderr"])

    def _get_job_state(self, job: str) -> str:
        # A job that is asked for by id lists all its datasets, which is slow.
        return next(
            listed_job["state"]
            for listed_job in self.client.jobs.get_jobs(history_id=self.id)
            if listed_job["id"] == job
        )


@contextmanager
def start_history() -> Iterator[History]:
    with (
        TemporaryDirectory(prefix="galaxy-speed-", dir=paths.LOCAL) as state,
        start_galaxy(Path(state), id_secret=TEST_ID_SECRET) as galaxy,
    ):
        yield History(galaxy.create_client(galaxy.user))
