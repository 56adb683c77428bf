"""Fill in a tool's form, have Galaxy's own code render it, and see what a shell hands to the command line."""

import subprocess
from contextlib import chdir
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import Mock

from galaxy import model
from galaxy.app_unittest_utils.galaxy_mock import MockApp
from galaxy.job_execution.compute_environment import ComputeEnvironment
from galaxy.tool_util.parser import get_tool_source
from galaxy.tools import create_tool_from_source
from galaxy.tools.evaluation import ToolEvaluator
from galaxy.tools.parameters.basic import BaseDataToolParameter, ToolParameter
from galaxy.work.context import WorkRequestContext

from domsieve.cli.main import domsieve

ROOT = Path(__file__).resolve().parents[2]
ODD_NAME = """it's "é" $HOME; `id` a/b & c"""
RECORDING_PYTHON = """python() { printf '%s\\0' "$@" > arguments; }; """

APP = MockApp()
APP.tool_data_tables.load_from_config_file(ROOT / "tool_data_table_conf.xml.test", APP.config.tool_data_path)
TRANSACTION = WorkRequestContext(APP)


@cache
def load_tool(name):
    path = str(ROOT / "tools" / f"domsieve_{name.replace('-', '_')}.xml")
    return create_tool_from_source(APP, get_tool_source(path), config_file=path)


@dataclass(frozen=True)
class Field:
    path: str
    parameter: ToolParameter
    shown_by: dict
    """The choices that make the form show it."""
    is_switch: bool = False


def iter_fields(inputs, prefix="", shown_by=None):
    shown_by = shown_by or {}
    for name, item in inputs.items():
        if item.type == "conditional":
            switch = f"{prefix}{name}|{item.test_param.name}"
            yield Field(switch, item.test_param, shown_by, is_switch=True)
            for case in item.cases:
                yield from iter_fields(case.inputs, f"{prefix}{name}|", shown_by | {switch: case.value})
        elif item.type == "section":
            yield from iter_fields(item.inputs, f"{prefix}{name}|", shown_by)
        else:
            yield Field(prefix + name, item, shown_by)


@dataclass(frozen=True)
class Contents:
    """A file that the command was given. A manifest's paths are replaced by what those files hold."""

    text: str


@dataclass(frozen=True)
class Call:
    options: dict
    """The values that click gives the command's function."""
    outputs: set
    links: set = field(compare=False)
    """The names under which it finds datasets."""


def submit_form(name, entries):
    """Leave the form as it is but for `entries`, which give a data field the names of its datasets."""
    tool = load_tool(name)
    state = _build_state(tool.inputs, entries, "")
    outputs = {label for label, output in tool.outputs.items() if _passes_filters(output, state)}
    with TemporaryDirectory() as directory, chdir(directory):
        command = _render_command(tool, state, Path(directory))
        subprocess.run(["bash", "-c", RECORDING_PYTHON + command], capture_output=True, check=False)
        *start, arguments = Path("arguments").read_text().removesuffix("\0").split("\0", 3)
        assert start == ["-m", "domsieve", name]
        options = domsieve.commands[name].make_context(name, arguments.split("\0")).params
        links = {str(path) for path in Path().rglob("*") if path.is_symlink()}
        return Call({option: _read_file_values(value) for option, value in options.items()}, outputs, links)


def _build_state(inputs, entries, prefix):
    state = {}
    for name, item in inputs.items():
        path = prefix + name
        if item.type == "conditional":
            switch = _build_state({item.test_param.name: item.test_param}, entries, f"{path}|")
            case = item.get_current_case(*switch.values())
            state[name] = (
                switch | _build_state(item.cases[case].inputs, entries, f"{path}|") | {"__current_case__": case}
            )
        elif item.type == "section":
            state[name] = _build_state(item.inputs, entries, f"{path}|")
        elif isinstance(item, BaseDataToolParameter):
            state[name] = _create_data_value(item, entries.get(path, [] if item.optional else [path]))
        else:
            state[name] = item.from_json(entries.get(path, item.get_initial_value(TRANSACTION, {})), TRANSACTION, {})
    return state


def _create_data_value(parameter, names):
    if not names:
        return None
    datasets = [_create_dataset(name, parameter.extensions[0]) for name in names]
    if parameter.type == "data":
        return datasets if parameter.multiple else datasets[0]
    collection = model.DatasetCollection(collection_type="list")
    for index, dataset in enumerate(datasets):
        model.DatasetCollectionElement(
            collection=collection, element=dataset, element_index=index, element_identifier=dataset.name
        )
    return _save_to_session(model.HistoryDatasetCollectionAssociation(collection=collection))


def _create_dataset(name, extension):
    dataset = model.HistoryDatasetAssociation(name=name, extension=extension, dataset=model.Dataset(state="ok"))
    return _save_to_session(dataset)


def _save_to_session(item):
    APP.model.session.add(item)
    APP.model.session.flush()
    return item


def _passes_filters(output, state):
    return all(eval(condition.text.strip(), {}, state) for condition in output.filters)


def _render_command(tool, state, directory):
    def stage(dataset):
        path = directory / f"dataset_{dataset.id}.dat"
        path.write_text(dataset.name)
        return str(path)

    environment = Mock(
        ComputeEnvironment,
        input_path_rewrite=stage,
        output_path_rewrite=stage,
        unstructured_path_rewrite=lambda path: None,
    )
    environment.working_directory.return_value = str(directory)
    environment.config_directory.return_value = str(directory / "configs")
    environment.tool_directory.return_value = tool.tool_dir
    environment.sep.return_value = "/"
    job = model.Job()
    job.history = _save_to_session(model.History())
    for name, value in tool.params_to_strings(state, APP).items():
        job.add_parameter(name, value)
    for name, output in tool.output_collections.items():
        if source := output.structure.structured_like:
            job.add_output_dataset_collection(name, state[source])  # it has the same element identifiers
    evaluator = ToolEvaluator(APP, tool, job, str(directory))
    evaluator.set_compute_environment(environment)
    return evaluator.build()[0]


def _read_file_values(value):
    if isinstance(value, tuple):
        return tuple(map(_read_file_values, value))
    if not (isinstance(value, Path) and value.is_file()):
        return value
    text = value.read_text(errors="replace")
    for path in Path.cwd().glob("dataset_*.dat"):
        text = text.replace(str(path), path.read_text())
    return Contents(text)
