"""Jobs that a tool's own tests cannot describe, run as an ordinary user in the Galaxy of `make test-galaxy`."""

import csv
import io
import os
import random
import time
from pathlib import Path

import pytest
from bioblend.galaxy import GalaxyInstance

OUT_OF_MEMORY_LEVEL = 4
LONGEST_WAIT = 1200
ODD_NAMES = ["it's", 'say "no"', "$HOME $(id)", "a; exit 7", "K-12/MG1655", "`id` #if & <é>", "--help"]


class History:
    def __init__(self, name):
        self.galaxy = GalaxyInstance(os.environ["GALAXY_URL"], key=os.environ["GALAXY_USER_KEY"])
        self.id = self.galaxy.histories.create_history(name)["id"]

    def upload(self, texts):
        """Make a collection with a dataset for each name and text."""
        elements = [
            {"src": "pasted", "paste_content": text, "name": name, "ext": "txt"} for name, text in texts.items()
        ]
        target = {"destination": {"type": "hdca"}, "collection_type": "list", "name": "genomes", "elements": elements}
        request = {"history_id": self.id, "targets": [target]}
        response = self.galaxy.make_post_request(f"{self.galaxy.url}/tools/fetch", request)
        assert self.wait(response["jobs"][0])["state"] == "ok"
        return {"src": "hdca", "id": response["output_collections"][0]["id"]}

    def run(self, command, collection, settings):
        inputs = {"given|kind": "collection", "given|inputs": collection, **settings}
        (job,) = self.galaxy.tools.run_tool(self.id, f"domsieve_{command}", inputs)["jobs"]
        return self.wait(job)

    def wait(self, job):
        # Asked for by id, a job lists all its datasets, which is slow for thousands.
        deadline = time.monotonic() + LONGEST_WAIT
        while {item["state"] for item in self.galaxy.jobs.get_jobs(history_id=self.id)} - {"ok", "error"}:
            assert time.monotonic() < deadline
            time.sleep(1)
        return self.galaxy.jobs.show_job(job["id"], full_details=True)

    def read_table(self, job, output):
        assert job["state"] == "ok", job["stderr"]
        text = self.galaxy.datasets.download_dataset(job["outputs"][output]["id"]).decode()
        return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


@pytest.fixture
def history(request):
    return History(request.node.name)


@pytest.fixture
def one_gigabyte_a_job():
    limits = Path(os.environ["GALAXY_JOB_LIMITS"])
    limits.write_text("ulimit -d 1000000\nexport OPENBLAS_NUM_THREADS=1\n")
    yield
    limits.write_text("")


def simulate_genomes_with_false_positive(names, host):
    """Each genome has a window of the families, so neighbours are related. `host` also has a weak hit of its own."""
    texts = {}
    for index, name in enumerate(names):
        rows = [f"p{family}\tf{family}\t1e-30\n" for family in [*range(10), *range(10 + index, 30 + index)]]
        texts[name] = "protein\tfamily\tevalue\n" + "".join(rows)
    texts[host] += "stray\tchance\t0.5\n"
    return texts


def test_job_accepts_two_thousand_genomes(history):
    names = [f"genome {number}" for number in range(2000)]
    job = history.run("flag", history.upload(simulate_genomes_with_false_positive(names, "genome 1234")), {})
    assert sorted(row["genome"] for row in history.read_table(job, "genomes")) == sorted(names)
    assert [(row["genome"], row["family"]) for row in history.read_table(job, "flagged")] == [("genome 1234", "chance")]


def test_job_keeps_unusual_names_as_text(history):
    outgroup = "\n".join(ODD_NAMES[:3])
    collection = history.upload(simulate_genomes_with_false_positive(ODD_NAMES, "a; exit 7"))
    job = history.run("flag", collection, {"advanced|outgroup": outgroup})
    expected = [f"'{name}" if name[0] in "=+-@" else name for name in ODD_NAMES]  # so that no cell is a formula
    assert sorted(row["genome"] for row in history.read_table(job, "genomes")) == sorted(expected)
    assert [row["genome"] for row in history.read_table(job, "flagged")] == ["a; exit 7"]
    summary = {row["item"]: row["value"] for row in history.read_table(job, "summary")}
    assert all(name in summary["root"] for name in ODD_NAMES[:3])


def test_failed_job_shows_cause_in_one_line(history):
    texts = simulate_genomes_with_false_positive(["alder", "birch", "hazel"], "alder")
    texts["birch"] += "p\tf\tweak\n"
    job = history.run("tree", history.upload(texts), {})
    (line,) = job["tool_stderr"].splitlines()
    cause = line.removeprefix("Error: ")
    assert job["state"] == "error"
    assert "birch" in cause
    assert "'weak'" in cause
    assert any(cause in message["desc"] for message in job["job_messages"])
    assert OUT_OF_MEMORY_LEVEL not in [message["error_level"] for message in job["job_messages"]]
    assert cause in history.galaxy.datasets.show_dataset(job["outputs"]["summary"]["id"])["misc_info"]


@pytest.mark.usefixtures("one_gigabyte_a_job")
def test_job_reports_out_of_memory(history):
    rng = random.Random(1)
    rows = (f"g{genome}\tp{family}\tf{family}\t0\n" for genome in range(20_000) for family in rng.sample(range(99), 5))
    job = history.run("tree", history.upload({"table": "genome\tprotein\tfamily\tevalue\n" + "".join(rows)}), {})
    assert job["state"] == "error"
    assert job["tool_stderr"].startswith("Error: Out of memory.")
    assert OUT_OF_MEMORY_LEVEL in [message["error_level"] for message in job["job_messages"]]
