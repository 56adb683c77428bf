"""`domsieve consistency`."""

from dataclasses import dataclass

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.domain_options import ReferenceOptions, add_reference_options
from domsieve.cli.options import add_format_option, add_inputs, add_run_options, make_choice
from domsieve.cli.run import Invocation, start_run
from domsieve.errors import InputError
from domsieve.formats.inputs import Input

_OUTPUT_PATTERNS = ("scores.tsv", "inconsistent.tsv", "scores.png")


@dataclass(frozen=True)
class ConsistencyOptions:
    inputs: list[Input]
    format: defaults.ClusterFormat
    missing: defaults.MissingPolicy
    reference: ReferenceOptions


@click.command(
    "consistency", cls=Command, short_help="Score any program's clusters against domains or curated families."
)
@add_run_options
@add_inputs("CLUSTERS", "name")
@add_format_option(defaults.ClusterFormat, defaults.CLUSTER_FORMAT, "Cluster file")
@add_reference_options
@click.option(
    "--missing",
    type=make_choice(defaults.MissingPolicy),
    default=defaults.MISSING_POLICY,
    help="What annotated proteins that a clustering lacks are. 'auto' is singletons, but stops if most are missing.",
)
def run_consistency(options: ConsistencyOptions, invocation: Invocation) -> None:
    """Score clusterings by how alike their clusters' domains are (CDC), and by B-cubed precision, recall and F.

    CLUSTERS is the output of `cluster`, MCL, MMseqs2, CD-HIT, OrthoFinder or Roary, or a table of protein and cluster.
    Writes scores.tsv, inconsistent.tsv, scores.png and summary.tsv.
    """
    with start_run(invocation, _OUTPUT_PATTERNS) as run:
        if (truth := options.reference.read_reference()) is None:
            raise InputError("There is nothing to score against. Provide --domains or --families.")
        clusterings = {
            name: domsieve.read_clustering(file, format=options.format)
            for name, file in _index_by_name(options.inputs).items()
        }
        result = domsieve.score_clusterings(
            clusterings, truth, max_evalue=options.reference.domain_evalue, missing=options.missing
        )
        run.write_tables({"scores": result.scores, "inconsistent": result.inconsistent})
        run.notes = result.notes
        if run.draws_figures:
            run.save_figures([("scores", domsieve.plot_scores(result))])


def _index_by_name(files: list[Input]) -> dict[str, Input]:
    """Key the files by name, numbering duplicates: Galaxy datasets may share a name."""
    file_by_name: dict[str, Input] = {}
    for file in sorted(files, key=lambda file: (file.name, file.path)):
        candidates = (file.name if copy == 1 else f"{file.name} ({copy})" for copy in range(1, len(files) + 1))
        file_by_name[next(candidate for candidate in candidates if candidate not in file_by_name)] = file
    return file_by_name
