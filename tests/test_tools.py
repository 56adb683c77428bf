"""The Galaxy tools say what the command line and the package say. in_galaxy/test_forms.py renders them."""

import configparser
import re

import click
import pytest
from galaxy.util import xml_macros

from domsieve import VERSION
from domsieve.cli.main import domsieve
from tests.helpers import ROOT

CONDA_NAMES = {"matplotlib": "matplotlib-base"}
SET_WITHOUT_A_FIELD = {"--out", "--threads", "--no-plots"}
LEFT_TO_OTHER_FIELDS = {
    "audit": {"--bootstrap", "--write-distances"},  # the tree tool has them
    "flag": {"--bootstrap", "--seed", "--write-distances", "--profiles"},  # likewise; --profiles needs pyhmmer
    "merge": {"--shard", "--per-genome"},  # the tool builds the directories, and always writes collections
    "cluster": {"--fasta"},  # given by manifest
}

parametrize_commands = pytest.mark.parametrize("name", domsieve.commands)


def load_tool(name):
    return xml_macros.load(str(ROOT / "tools" / f"domsieve_{name.replace('-', '_')}.xml")).getroot()


def get_options(name):
    """Each option under each of its names."""
    options = [option for option in domsieve.commands[name].params if isinstance(option, click.Option)]
    return {argument: option for option in options for argument in option.opts}


def list_fields(name):
    return load_tool(name).findall("inputs//param[@argument]")


@parametrize_commands
def test_tool_version_matches_package(name):
    assert load_tool(name).get("version").partition("+")[0] == VERSION


@parametrize_commands
def test_every_option_has_a_field(name):
    known = get_options(name)
    arguments = {field.get("argument") for field in list_fields(name)}
    without = SET_WITHOUT_A_FIELD | LEFT_TO_OTHER_FIELDS.get(name, set())
    expected = {
        option for argument, option in known.items() if not (argument in without or argument.endswith("-manifest"))
    }
    assert {known[argument] for argument in arguments} == expected


@parametrize_commands
def test_select_fields_match_option_choices(name):
    for field in list_fields(name):
        if field.get("type") == "select":
            option = get_options(name)[field.get("argument")]
            assert set(field.xpath("option/@value")) == set(option.type.choices) - {"outgroup"}, option


@parametrize_commands
def test_data_fields_accept_equivalent_datatypes(name):
    kinds = {"tabular": {"txt", "tsv", "csv", "tabular.gz"}, "fasta": {"fasta.gz"}, "newick": {"nhx", "txt"}}
    for field in load_tool(name).findall("inputs//param[@format]"):
        accepted = set(field.get("format").split(","))
        assert all(others <= accepted for kind, others in kinds.items() if kind in accepted), field.get("label")


def read_setup_options():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    return setup["options"]


@parametrize_commands
def test_the_tool_pins_the_oldest_python_that_the_package_supports(name):
    (pinned_version,) = load_tool(name).xpath("//requirement[text()='python']/@version")
    assert read_setup_options()["python_requires"] == f">={pinned_version}"


def test_tool_requirements_cover_package_requirements():
    needed = re.findall(r"(?m)^[\w-]+", read_setup_options()["install_requires"])
    required = {package for name in domsieve.commands for package in load_tool(name).xpath("//requirement/text()")}
    assert {CONDA_NAMES.get(package, package) for package in needed} <= required
