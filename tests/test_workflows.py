"""What planemo's tests of the workflows do not see: their run forms, their reports and their manuals."""

import json
import re

import pytest

from scripts.local_galaxy.paths import WORKFLOWS
from scripts.update_workflows import read_tool, update_workflow
from tests.helpers import ROOT

parametrize_workflows = pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.stem)


def read_workflow(path):
    return json.loads(path.read_text(encoding="utf-8"))


def list_tool_steps(path):
    return [step for step in read_workflow(path)["steps"].values() if step["type"] == "tool"]


@parametrize_workflows
def test_workflow_steps_match_current_tools(path):
    assert read_workflow(path) == update_workflow(read_workflow(path)), "Run python -m scripts.update_workflows"


def test_update_workflow_adds_new_fields_and_keeps_values():
    saved_state = {"program": {"engine": "diamond"}, "max_evalue": "10", "withdrawn": "1"}
    step = {"type": "tool", "tool_id": "domsieve_search", "tool_version": "0", "tool_state": json.dumps(saved_state)}
    state = json.loads(update_workflow({"steps": {"0": step}})["steps"]["0"]["tool_state"])
    assert state["program"] == {"engine": "diamond", "__current_case__": 2, "sensitivity": "very-sensitive"}
    assert state["max_evalue"] == "10"
    assert "withdrawn" not in state


@parametrize_workflows
def test_workflow_connections_and_outputs_exist(path):
    for step in list_tool_steps(path):
        for field in step["input_connections"].keys() - {"when"}:
            value = json.loads(step["tool_state"])
            for part in field.split("|"):
                value = value[part]
            assert value == {"__class__": "ConnectedValue"}, field
        used = {use["output_name"] for use in [*step["workflow_outputs"], *step["post_job_actions"].values()]}
        assert used <= set(read_tool(step["tool_id"]).xpath("outputs/*/@name"))


@parametrize_workflows
def test_workflow_report_uses_existing_outputs(path):
    shown = re.findall(r'(\w+)\(output="([^"]+)"', read_workflow(path)["report"]["markdown"])
    labels = {output["label"] for step in list_tool_steps(path) for output in step["workflow_outputs"]}
    assert {label for _, label in shown} <= labels
    assert {directive for directive, _ in shown} >= {"history_dataset_as_image", "history_dataset_display"}


@parametrize_workflows
def test_workflow_readme_documents_every_input(path):
    readme = path.with_name("README.md").read_text(encoding="utf-8")
    inputs = [step for step in read_workflow(path)["steps"].values() if step["type"] != "tool"]
    assert [step["label"] for step in inputs if "| {label} | {annotation} |".format(**step) not in readme] == []
    assert f"workflows/{path.stem}" in (ROOT / "docs" / "workflows.md").read_text(encoding="utf-8")
