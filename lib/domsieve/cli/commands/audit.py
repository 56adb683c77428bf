"""`domsieve audit`."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.genome_options import (
    FlaggingOptions,
    GenomeOptions,
    add_flagging_options,
    add_input_options,
    add_tree_options,
)
from domsieve.cli.options import FILE, add_files_option, add_run_options
from domsieve.cli.run import Figures, Invocation, start_run
from domsieve.formats.inputs import Input

_TABLES = ("tests", "classes", "correlations", "distributions", "ranks", "saturation", "evidence")
_FIGURES = ("threshold", "ranks", "tests", "classes", "distances", "saturation")
_OUTPUT_PATTERNS = (*(f"{table}.tsv" for table in _TABLES), *(f"{figure}.png" for figure in _FIGURES), "distances.tsv")


@dataclass(frozen=True)
class AuditOptions:
    later: list[Input]
    classes: Path | None
    sources: Path | None
    samples: int
    flagging: FlaggingOptions
    genomes: GenomeOptions


@click.command("audit", cls=Command, short_help="Test whether the flags and their threshold suit your data.")
@add_run_options
@add_flagging_options
@add_files_option("later", "Hits from a later release of the library.", "genome")
@click.option(
    "--classes",
    type=FILE,
    help="Pfam-A.clans.tsv, Pfam-A.hmm.dat, SCOP's dir.des or dir.cla, or a table of family and class.",
)
@click.option("--sources", type=FILE, help="Table of family and a genome that its model's sequences come from.")
@click.option(
    "--samples",
    type=click.IntRange(defaults.MIN_AUDIT_SAMPLES, defaults.MAX_AUDIT_SAMPLES),
    default=defaults.AUDIT_SAMPLES,
    help="Random samples of the families, for intervals and the test of classes.",
)
@add_input_options
@add_tree_options
def run_audit(options: AuditOptions, invocation: Invocation) -> None:
    """Show the evidence that isolated weak hits are false in your data, and suggest what to call weak.

    INPUT, the tree and the rule are those of `flag`, but here --second tests the flags and does not change them.
    Writes tests.tsv, tables of classes, correlations and E-value distributions, and figures.
    """
    from domsieve.flagging.isolation import FlaggingParameters, find_isolated

    with start_run(invocation, _OUTPUT_PATTERNS) as run:
        # Small files first, so that a fault in one is reported before a long read.
        family_classes = domsieve.read_classes(options.classes) if options.classes else None
        family_sources = domsieve.read_sources(options.sources) if options.sources else None
        assignments, tree = options.genomes.read_inputs()
        flags = find_isolated(
            assignments,
            tree,
            FlaggingParameters.from_options(
                assignments,
                weak_evalue=options.flagging.weak_evalue,
                max_copies=options.flagging.max_copies,
                base_evalue=options.flagging.base_evalue,
                gain_cost=options.flagging.gain_cost,
                loss_cost=options.flagging.loss_cost,
            ),
        )
        result = domsieve.audit_flags(
            flags,
            second=options.genomes.read_additional(options.flagging.second),
            later=options.genomes.read_additional(options.later),
            classes=family_classes,
            sources=family_sources,
            samples=options.samples,
            seed=options.genomes.seed,
        )
        run.notes = result.notes | flags.notes | flags.parameters.notes | tree.notes | assignments.notes
        run.write_tables({name: getattr(result, name) for name in _TABLES})
        options.genomes.write_distances_if_requested(assignments, run.directory)
        run.save_figures(_draw_figures(result))


def _draw_figures(result: "domsieve.Audit") -> Figures:
    yield "threshold", domsieve.plot_threshold(result)
    yield "ranks", domsieve.plot_ranks(result)
    yield "tests", domsieve.plot_tests(result)
    yield "classes", domsieve.plot_classes(result)
    yield "distances", domsieve.plot_distances(result)
    yield "saturation", domsieve.plot_saturation(result)
