"""The history and workflows that let a newcomer try the tools without uploading anything."""

import gzip
import json
from pathlib import Path

from bioblend.galaxy import GalaxyInstance

from scripts.local_galaxy.paths import TEST_DATA, WORKFLOWS

HISTORY_NAME = "Example data"
UPLOAD_TIMEOUT_SECONDS = 600

# Each has a name in the history, a path in the test data, and a datatype.
_COLLECTIONS = (
    ("Structures", "structures/models/*.pdb*", "pdb"),
    ("Proteomes for folds", "folds/*.faa", "fasta"),
    ("Proteomes for families", "forest/*.faa", "fasta"),
    ("Proteomes for domains", "assign/*.faa", "fasta"),
    ("hmmsearch results", "hmmsearch/*.domtblout", "txt"),
)
_DATASETS = (
    ("Sequence database for folds", "folds/remote.afa", "fasta"),
    ("Classified proteins", "retrieval/classified.fa", "fasta"),
    ("Their hits by blastp", "retrieval/blastp.tsv", "tabular"),
    ("Their hits by DIAMOND", "retrieval/diamond.tsv", "tabular"),
    ("Alignments of five families", "motifs/families.sto", "stockholm"),
    ("Hits of all proteins against all", "families/hits.tsv", "tabular"),
    ("Profiles", "assign/profiles.hmm.gz", "hmm3"),
    ("Tree of 24 genomes", "example_tree.nwk", "newick"),
    ("Pfam hits of 24 genomes", "example.tsv.gz", "tabular"),  # last, because a form preselects the newest
)


def ensure_example_history(client: GalaxyInstance) -> None:
    if client.histories.get_histories(name=HISTORY_NAME):
        return
    history_id = client.histories.create_history(f"{HISTORY_NAME} (incomplete)")["id"]
    targets: list[dict[str, object]] = [
        {
            "destination": {"type": "hdca"},
            "collection_type": "list",
            "name": name,
            "elements": [
                _build_paste_element(path.name.split(".")[0], path, datatype)
                for path in sorted(TEST_DATA.glob(pattern))
            ],
        }
        for name, pattern, datatype in _COLLECTIONS
    ]
    datasets = [_build_paste_element(name, TEST_DATA / path, datatype) for name, path, datatype in _DATASETS]
    targets.append({"destination": {"type": "hdas"}, "elements": datasets})
    upload = client.make_post_request(f"{client.url}/tools/fetch", {"history_id": history_id, "targets": targets})
    client.jobs.wait_for_job(upload["jobs"][0]["id"], maxwait=UPLOAD_TIMEOUT_SECONDS, interval=0.5)
    # Named last, so that an interrupted upload is repeated at the next start.
    client.histories.update_history(history_id, name=HISTORY_NAME)


def ensure_workflows(client: GalaxyInstance) -> None:
    """Import those that the user lacks. One that is there may have been edited, so it stays."""
    present = {workflow["name"] for workflow in client.workflows.get_workflows()}
    for path in WORKFLOWS:
        workflow = json.loads(path.read_text(encoding="utf-8"))
        if workflow["name"] not in present:
            client.workflows.import_workflow_dict(workflow)


def _build_paste_element(name: str, path: Path, datatype: str) -> dict[str, str]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return {"src": "pasted", "paste_content": content.decode(), "name": name, "ext": datatype}
