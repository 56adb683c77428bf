"""Bring the workflows' steps up to date with the tools: their version, and a value for every field.

Galaxy's run form refuses a workflow that lacks a value for some field, although planemo runs it.
"""

import json
from collections.abc import Mapping
from typing import Any

from galaxy.util import xml_macros

from scripts.local_galaxy.paths import TOOLS, WORKFLOWS

Element = Any  # lxml has no types
State = dict[str, Any]


def read_tool(tool_id: str) -> Element:
    return xml_macros.load(str(TOOLS / f"{tool_id}.xml")).getroot()


def update_workflow(workflow: Mapping[str, Any]) -> dict[str, Any]:
    return {**workflow, "steps": {number: _update_step(step) for number, step in workflow["steps"].items()}}


def _update_step(step: State) -> State:
    if step["type"] != "tool":
        return step
    tool = read_tool(step["tool_id"])
    state = _complete_state(json.loads(step["tool_state"]), tool.find("inputs"))
    return step | {"tool_version": tool.get("version"), "tool_state": json.dumps(state)}


def _complete_state(saved_state: State, form: Element) -> State:
    """Keep the saved values of the form's fields, and give its other fields their defaults."""
    state: State = {}
    for field in form:
        if field.tag == "param":
            state[_get_field_name(field)] = saved_state.get(_get_field_name(field), _get_default_value(field))
        elif field.tag == "section":
            state[_get_field_name(field)] = _complete_state(saved_state.get(_get_field_name(field), {}), field)
        elif field.tag == "conditional":
            state[_get_field_name(field)] = _complete_conditional(saved_state.get(_get_field_name(field), {}), field)
    return state


def _complete_conditional(saved_state: State, conditional: Element) -> State:
    switch = _complete_state(saved_state, conditional)
    (value,) = switch.values()
    number = conditional.xpath("when/@value").index(value)
    return switch | {"__current_case__": number} | _complete_state(saved_state, conditional.findall("when")[number])


def _get_field_name(field: Element) -> str:
    return str(field.get("name") or field.get("argument").lstrip("-").replace("-", "_"))


def _get_default_value(field: Element) -> object:
    match field.get("type"):
        case "boolean":
            return field.get("checked") == "true"
        case "select":
            selected = field.xpath("option[@selected='true']/@value")
            return (selected or None) if field.get("multiple") == "true" else next(iter(selected), None)
        case _:
            return field.get("value")


if __name__ == "__main__":
    for path in WORKFLOWS:
        current = update_workflow(json.loads(path.read_text(encoding="utf-8")))
        path.write_text(json.dumps(current, indent=4, ensure_ascii=False) + "\n", encoding="utf-8")
