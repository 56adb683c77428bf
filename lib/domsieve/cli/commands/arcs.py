"""`domsieve arcs`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import FILE, add_format_option, add_inputs, add_run_options, add_show_options, make_choice
from domsieve.cli.run import Figures, Invocation, make_file_stems, start_run
from domsieve.formats.inputs import Input

_OUTPUT_PATTERNS = (
    *(f"{table}.tsv" for table in ("columns", "peaks", "skipped", "accuracy", "complexity", "ranks", "motifs")),
    *("accuracy.png", "track_[0-9][0-9]*_*.png", "grades_[0-9][0-9]*_*.png", "jalview_[0-9][0-9]*_*.txt"),
    *(f"grades.{extension}" for extension in ("pdb", "cif", "pml", "cxc")),
)


@dataclass(frozen=True)
class ArcsOptions:
    inputs: list[Input]
    max_peaks: int
    reference: tuple[str, ...]
    first_as_reference: bool
    structure: Path | None
    truth: Path | None
    show: tuple[str, ...]
    show_first: int
    logos: int
    format: defaults.AlignmentFormat
    alphabet: defaults.AlphabetChoice
    skip_bad: bool
    score: defaults.ColumnScore
    neighbourhood: int
    smooth: int
    gaps: defaults.Gaps


@click.command("arcs", cls=Command, short_help="Score the columns of alignments, and find their motifs.")
@add_run_options
@add_inputs("ALIGNMENT", "name")
@click.option(
    "--score",
    type=make_choice(defaults.ColumnScore),
    default=defaults.COLUMN_SCORE,
    help="The score whose peaks are ranked. 'motif' finds protein signatures most often; 'rate' also grades "
    "each residue, as ConSurf does.",
)
@click.option("--neighbourhood", default=defaults.NEIGHBOURHOOD, help="Columns that arcs and jsd draw on; odd.")
@click.option("--smooth", default=defaults.SMOOTH, help="Columns to average the score over; odd.")
@click.option(
    "--gaps",
    type=make_choice(defaults.Gaps),
    default=defaults.GAPS,
    help="'letter' is the paper's literal formula, under which a column of gaps is conserved.",
)
@click.option(
    "--max-peaks",
    type=click.IntRange(min=0),
    default=defaults.MAX_PEAKS,
    help="Maximum number of peaks per alignment; 0 for all.",
)
@click.option("--reference", multiple=True, metavar="NAME", help="Report positions on this sequence too. Repeatable.")
@click.option(
    "--first-as-reference", is_flag=True, help="Otherwise report positions on each alignment's first sequence."
)
@click.option(
    "--structure",
    type=FILE,
    help="PDB or mmCIF file of the reference: use its numbering, and write the grades onto it.",
)
@click.option("--truth", type=FILE, help="Known motifs (alignment, start, end; or PROSITE patterns): compare scores.")
@add_show_options("An alignment", defaults.SHOWN_ALIGNMENTS, "the first by name")
@click.option(
    "--logos",
    type=click.IntRange(0, defaults.MAX_SHOWN_LOGOS),
    default=defaults.SHOWN_LOGOS,
    help="Draw sequence logos for this many peaks.",
)
@add_format_option(defaults.AlignmentFormat, defaults.ALIGNMENT_FORMAT)
@click.option(
    "--alphabet",
    type=make_choice(defaults.AlphabetChoice),
    default=defaults.ALPHABET,
    help="What the letters are; 'auto' detects it.",
)
@click.option("--skip-bad", is_flag=True, help="List unreadable alignments in skipped.tsv and continue.")
def run_arcs(options: ArcsOptions, invocation: Invocation) -> None:
    """Score the columns of protein or nucleotide alignments, and rank their conserved regions.

    ALIGNMENT is FASTA, A2M, A3M, Stockholm, Clustal, MSF, PHYLIP or NEXUS; a file may hold many. Writes columns.tsv,
    peaks.tsv with a pattern for each peak, figures and Jalview annotations.
    """
    from domsieve.conservation.tracks import Scoring

    Scoring(
        score=options.score, neighbourhood=options.neighbourhood, smooth=options.smooth, gaps=options.gaps
    )  # validates before any file is read
    with start_run(invocation, _OUTPUT_PATTERNS) as run:
        motifs = domsieve.read_motifs(options.truth) if options.truth else None
        structure = domsieve.read_structures(options.structure, b_factors="ignore")[0] if options.structure else None
        alignments = domsieve.read_alignments(
            options.inputs, format=options.format, alphabet=options.alphabet, skip_bad=options.skip_bad
        )
        scores = domsieve.score_columns(
            alignments,
            max_peaks=options.max_peaks,
            reference=options.reference,
            first_as_reference=options.first_as_reference,
            structure=structure,
            score=options.score,
            neighbourhood=options.neighbourhood,
            smooth=options.smooth,
            gaps=options.gaps,
        )
        shown = make_file_stems(
            [scores.find_alignment(name) for name in options.show] or list(scores.alignments)[: options.show_first]
        )
        accuracy = (
            domsieve.score_accuracy(
                alignments,
                motifs,
                score=options.score,
                neighbourhood=options.neighbourhood,
                smooth=options.smooth,
                gaps=options.gaps,
            )
            if motifs
            else None
        )
        run.notes = scores.notes | (accuracy.notes if accuracy else {}) | alignments.notes
        if len(shown) < len(alignments):
            run.notes["alignments shown in figures and for Jalview"] = f"{len(shown):,} of {len(alignments):,}"

        tables = {"columns": scores.columns, "peaks": scores.peaks}
        if options.skip_bad:
            tables["skipped"] = alignments.skipped
        if accuracy:
            tables |= {"accuracy": accuracy.table, "complexity": accuracy.complexity}
            tables |= {"ranks": accuracy.ranks, "motifs": accuracy.motifs}
        run.write_tables(tables)
        for name, stem in shown.items():
            _, columns, peaks = scores.select_alignment(name)
            domsieve.write_jalview(columns, peaks, scores.scoring.score, run.directory / f"jalview_{stem}.txt")
        if options.structure and scores.structure_grades is not None:
            domsieve.write_graded_structure(scores.structure_grades, options.structure, run.directory)
        if shown or accuracy:
            run.save_figures(_draw_figures(scores, accuracy, shown, options.logos))


def _draw_figures(
    scores: "domsieve.ColumnScores", accuracy: "domsieve.Accuracy | None", shown: Mapping[str, str], logos: int
) -> Figures:
    if accuracy:
        yield "accuracy", domsieve.plot_accuracy(accuracy)
    for name, stem in shown.items():
        if "grade" in scores.columns:
            yield f"grades_{stem}", domsieve.plot_grades(scores, name)
        known = accuracy.sites.get(name, []) if accuracy else []
        yield f"track_{stem}", domsieve.plot_track(scores, name, logos=logos, known=known)
