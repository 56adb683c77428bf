"""Every field of every form reaches the command, and a form that is left alone gives the library's defaults."""

from pathlib import Path

import click
import pytest
from forms import ODD_NAME, TRANSACTION, Contents, iter_fields, load_tool, submit_form
from galaxy.tool_util.output_checker import check_output

from domsieve.cli.main import domsieve

FIELDS = [(name, field) for name in domsieve.commands for field in iter_fields(load_tool(name).inputs)]


def parametrize_fields(*types, switches=False):
    return pytest.mark.parametrize(
        ("name", "field"),
        [
            pytest.param(name, field, id="-".join([name, *field.shown_by.values(), field.path]))
            for name, field in FIELDS
            if field.parameter.type in types and field.is_switch == switches
        ],
    )


def get_option(name, field):
    argument = field.parameter.argument
    return next((option for option in domsieve.commands[name].params if argument in option.opts), None)


def is_accepted(parameter, value):
    try:
        parameter.validate(value, TRANSACTION)
    except ValueError:
        return False
    return True


def list_other_values(parameter):
    """Every other choice; a number's bounds, 0 and two more; the oddest text that the form accepts."""
    initial = parameter.get_initial_value(TRANSACTION, {})
    match parameter.type:
        case "boolean":
            return [not initial]
        case "select":
            choices = sorted(parameter.get_legal_values(TRANSACTION, {}, None))
            values = [*([choice] for choice in choices), choices] if parameter.multiple else choices
            return [value for value in values if value not in (initial, [initial])]
        case "text":
            texts = [f"{ODD_NAME}\n--second"] if parameter.area else [ODD_NAME, "13 17", "word"]
            return [text for text in texts if is_accepted(parameter, text)][:1]
    start, is_empty = float(initial or 0), initial in (None, "")
    numbers = {parameter.min, parameter.max, 0, start + 2, start / 2 or 0.5} - {None}
    numbers = set(map(int, numbers)) if parameter.type == "integer" else numbers
    return [number for number in numbers if is_accepted(parameter, number) and (number != start or is_empty)]


def convert_as_click(option, parameter, value):
    if option.multiple and isinstance(value, str):
        value = value.splitlines() if getattr(parameter, "area", False) else value.split()
    return option.type_cast_value(None, value)


def get_changed_options(before, after):
    return {option: value for option, value in after.options.items() if value != before.options[option]}


def is_file(value):
    return isinstance(value, Contents | Path) or (isinstance(value, tuple) and any(map(is_file, value)))


@pytest.mark.parametrize("name", domsieve.commands)
def test_default_form_gives_library_defaults(name):
    defaults = domsieve.commands[name].make_context(name, [], resilient_parsing=True).params | {"threads": 1}
    given = {option: value for option, value in submit_form(name, {}).options.items() if not is_file(value)}
    given.pop("per_genome", None)  # the outputs of the merge tool are always collections
    assert given == {option: defaults[option] for option in given}


@parametrize_fields("select", switches=True)
def test_conditional_fields_keep_library_defaults(name, field):
    before = submit_form(name, field.shown_by)
    option = get_option(name, field)
    for choice in list_other_values(field.parameter):
        changed = get_changed_options(before, submit_form(name, field.shown_by | {field.path: choice}))
        settings = {key: value for key, value in changed.items() if not is_file((value, before.options[key]))}
        assert settings == ({option.name: choice} if option else {})


@parametrize_fields("boolean", "select", "integer", "float", "text")
def test_field_changes_only_its_option(name, field):
    before = submit_form(name, field.shown_by)
    option = get_option(name, field)
    values = list_other_values(field.parameter)
    assert values or field.parameter.is_dynamic
    for value in values:
        after = submit_form(name, field.shown_by | {field.path: value})
        if option and not isinstance(option.type, click.Path):
            assert get_changed_options(before, after) == {option.name: convert_as_click(option, field.parameter, value)}
        else:
            assert after != before


@pytest.mark.parametrize("name", domsieve.commands)
def test_output_names_do_not_shadow_fields(name):
    assert not load_tool(name).outputs.keys() & load_tool(name).inputs.keys()


@parametrize_fields("data", "data_collection")
def test_datasets_reach_command_with_names_as_text(name, field):
    if field.path.startswith("shard_"):
        pytest.skip("see test_merge_links_each_shards_tables")
    several = field.parameter.type == "data_collection" or field.parameter.multiple
    names = [ODD_NAME, "second"] if several else [ODD_NAME]
    changed = get_changed_options(
        submit_form(name, field.shown_by), submit_form(name, field.shown_by | {field.path: names})
    )
    ((receiver, value),) = changed.items()
    files = tuple(map(Contents, names))
    manifest = Contents("".join(f"{item}\t{item}\n" for item in names))
    assert value in (manifest, files, files if several else files[0])
    if option := get_option(name, field):
        assert receiver in (option.name, f"{option.name}_manifest")


def test_merge_links_each_shards_tables():
    call = submit_form("merge", dict.fromkeys(["shard_hits", "shard_summaries", "shard_decoys"], (ODD_NAME, "second")))
    assert call.options["shard"] == (Path("shard_1"), Path("shard_2"))
    tables = ("assignments", "summary", "decoys")
    assert call.links == {f"shard_{number}/{table}.tsv" for number in (1, 2) for table in tables}


def test_side_tables_keep_dataset_names():
    call = submit_form(
        "flag", {"reading|genes": ["oak", "oak", "K-12/MG1655", "é" * 200], "trusting|completeness": ["-q"]}
    )
    assert call.links == {
        "genes_1/oak",
        "genes_2/oak",
        "genes_3/K-12_MG1655",
        f"genes_4/{'é' * 127}",
        "completeness/-q",
    }


@pytest.mark.parametrize("name", domsieve.commands)
@pytest.mark.parametrize(
    ("status", "stderr", "state"),
    [
        (0, "A warning\n", "ok"),
        (2, "Error: 'Out of memory' is not a genome.\n", "generic_error"),
        (1, "Error: Out of memory. Request more memory, or use less input.\n", "oom_error"),
        (137, "", "oom_error"),
        (134, "terminate called after throwing an instance of 'std::bad_alloc'\n", "oom_error"),
        (1, "ImportError: hashtable.so: failed to map segment from shared object\n", "oom_error"),
    ],
)
def test_stdio_rules_detect_only_out_of_memory(name, status, stderr, state):
    tool = load_tool(name)
    assert check_output(tool.stdio_regexes, tool.stdio_exit_codes, "", stderr, status)[0] == state
