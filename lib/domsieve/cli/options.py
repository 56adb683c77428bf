"""Parameter types, and options that have the same meaning in every command."""

from collections.abc import Callable
from pathlib import Path
from typing import get_args

import click

from domsieve.defaults import SEED

type Callback = Callable[..., None]
type Decorator = Callable[[Callback], Callback]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_DIRECTORY = click.Path(exists=True, path_type=Path)
EVALUE = click.FloatRange(min=0)
POSITIVE_EVALUE = click.FloatRange(min=0, min_open=True)
FRACTION = click.FloatRange(0, 1)
PERCENT = click.FloatRange(0, 100)


def make_choice(literal_type: object) -> click.Choice[str]:
    """Make a parameter type that accepts the values of a `Literal`."""
    return click.Choice(get_args(literal_type))


def combine_options(*decorators: Decorator) -> Decorator:
    def decorate(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return decorate


def add_inputs(metavar: str, manifest_key: str, path_type: click.Path = FILE) -> Decorator:
    """Add positional arguments and `--manifest`, which fill the field `inputs: list[Input]`."""
    return combine_options(
        click.argument("inputs", nargs=-1, type=path_type, metavar=f"{metavar}..."),
        click.option("--manifest", type=FILE, help=f"More {metavar}, as lines of {manifest_key}, tab, path."),
    )


def add_files_option(
    name: str, description: str, manifest_key: str, path_type: click.Path = FILE, default: str = ""
) -> Decorator:
    """Add `--NAME` and `--NAME-manifest`, which fill the field `NAME: list[Input]`."""
    suffix = f"  [default: {default}]" if default else ""
    return combine_options(
        click.option(f"--{name}", type=path_type, multiple=True, help=f"{description} Repeatable.{suffix}"),
        click.option(f"--{name}-manifest", type=FILE, help=f"More of these, as lines of {manifest_key}, tab, path."),
    )


def add_format_option(literal_type: object, default: str, subject: str = "Input") -> Decorator:
    help_text = f"{subject} format; 'auto' detects it."
    return click.option("--format", type=make_choice(literal_type), default=default, help=help_text)


def add_seed_option(purpose: str) -> Decorator:
    return click.option("--seed", type=click.IntRange(min=0), default=SEED, help=f"Random seed for {purpose}.")


def add_show_options(subject: str, default_count: int, selection: str) -> Decorator:
    """Add `--show` and `--show-first`, which select the items that get a figure each."""
    return combine_options(
        click.option("--show", multiple=True, metavar="NAME", help=f"{subject} to plot. Repeatable."),
        click.option(
            "--show-first",
            type=click.IntRange(min=0),
            default=default_count,
            help=f"Without --show, plot this many: {selection}.",
        ),
    )


add_run_options = combine_options(
    click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Output directory."),
    click.option("--threads", type=click.IntRange(min=1), help="Number of threads.  [default: all cores]"),
    click.option("--no-plots", is_flag=True, help="Draw no figures."),
)
add_profiles_option = click.option(
    "--profiles",
    required=True,
    type=FILE_OR_DIRECTORY,
    multiple=True,
    help="HMMER3 profiles, such as Pfam-A.hmm, or a directory of them. Repeatable.",
)
add_genes_option = click.option(
    "--genes",
    type=FILE,
    multiple=True,
    help="Table of protein and gene, or Ensembl FASTA, to distinguish isoforms from gene copies. Repeatable.",
)
add_columns_option = click.option(
    "--columns", help="Column names of a non-standard hit table without a header: 'query target score'."
)
