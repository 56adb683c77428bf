"""The Click command class, which passes options as dataclasses and translates library messages."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints, override

import click
from click.core import ParameterSource

from domsieve.cli.run import Invocation
from domsieve.errors import EngineError, InputError
from domsieve.formats.inputs import Input, collect_inputs, expand_directories

# Python parameters whose option has another name. A command's option of the parameter's own name takes precedence.
_PARAMETER_BY_OPTION = {
    "--classes-format": "format",
    "--domain-evalue": "max_evalue",
    "--sweep-method": "methods",
    "--sweep-threshold": "thresholds",
    "--truth-format": "format",
}


class Command(click.Command):
    """A subcommand with the callback `(options, invocation)`, where `options` is annotated with a dataclass.

    Each field receives the Click parameter of the same name. A field that is itself a dataclass is filled recursively,
    and a `list[Input]` field joins the parameter's paths with the entries of its manifest.
    """

    @override
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Reject a repeated option that takes one input file, of which Click would keep only the last."""
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(occurrences).items():
            if (
                count > 1
                and not parameter.multiple
                and isinstance(parameter.type, click.Path)
                and parameter.type.exists
            ):
                option = parameter.opts[0]
                raise click.UsageError(f"{option} takes one file, but was given {count} times. Join the files.", ctx)
        return super().parse_args(ctx, args)

    @override
    def invoke(self, ctx: click.Context) -> None:
        assert self.callback is not None
        try:
            options = _build_options(get_type_hints(self.callback)["options"], ctx.params)
            invocation = Invocation(
                command=str(self.name),
                output_directory=ctx.params["out"],
                threads=ctx.params["threads"],
                draws_figures=not ctx.params["no_plots"],
                input_paths=[*_iter_paths(options), *_iter_paths(_get_manifests(ctx.params))],
                explicit_options={
                    name for name in ctx.params if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE
                },
                translate_message=self.translate_message,
            )
            self.callback(options, invocation)
        except (InputError, EngineError) as error:
            error.args = (self.translate_message(str(error)),)
            raise

    def translate_message(self, message: str) -> str:
        """Replace each backticked Python parameter by this command's option, if it has one."""
        options = [option for parameter in self.params for option in parameter.opts if option.startswith("--")]
        option_by_parameter = {
            **{_PARAMETER_BY_OPTION[option]: option for option in options if option in _PARAMETER_BY_OPTION},
            **{option.removeprefix("--").replace("-", "_"): option for option in options},
        }
        return re.sub(r"`(\w+)`", lambda match: option_by_parameter.get(match[1], match[0]), message)


def _build_options[Options](options_type: type[Options], values: Mapping[str, Any]) -> Options:
    arguments: dict[str, object] = {}
    for name, field_type in get_type_hints(options_type).items():
        if isinstance(field_type, type) and is_dataclass(field_type):
            arguments[name] = _build_options(field_type, values)
        elif field_type == list[Input]:
            manifest = values[f"{name}_manifest" if f"{name}_manifest" in values else "manifest"]
            arguments[name] = collect_inputs(expand_directories(values[name]), manifest)
        else:
            arguments[name] = values[name]
    return options_type(**arguments)


def _get_manifests(values: Mapping[str, object]) -> list[object]:
    return [value for name, value in values.items() if name.endswith("manifest")]


def _iter_paths(value: object) -> Iterator[Path]:
    """Yield every path in a value of nested dataclasses and sequences."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _iter_paths(item)
    elif is_dataclass(value):
        yield from _iter_paths([getattr(value, field.name) for field in fields(value)])
