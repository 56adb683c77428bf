"""`domsieve linkers`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.domain_options import DomainOptions, add_domain_options
from domsieve.cli.options import (
    FILE,
    FRACTION,
    add_files_option,
    add_inputs,
    add_run_options,
    add_seed_option,
    add_show_options,
    make_choice,
)
from domsieve.cli.run import Figures, Invocation, make_file_stems, start_run
from domsieve.defaults import SEED
from domsieve.errors import InputError
from domsieve.formats.inputs import Input

_OUTPUT_PATTERNS = (
    *(
        f"{table}.tsv"
        for table in ("residues", "linkers", "structural_domains", "pieces", "index", "accuracy", "cutoffs")
    ),
    *("pieces/*.faa", "accuracy.png", "protein_[0-9][0-9]*_*.png"),
)


@dataclass(frozen=True)
class LinkersOptions:
    inputs: list[Input]
    method: defaults.LinkerMethod
    threshold: float | None
    structures: list[Input]
    pae: list[Input]
    b_factors: defaults.BFactors
    hits: Path | None
    alignments: tuple[Path, ...]
    annotation: DomainOptions
    cut: defaults.Cut
    min_piece: int
    fit: bool
    evaluate: bool
    show: tuple[str, ...]
    show_first: int
    no_residues: bool
    window: int
    iterations: int
    seed: int


@click.command("linkers", cls=Command, short_help="Find domain boundaries, and cut proteins into domains.")
@add_run_options
@add_inputs("FASTA", "genome")
@click.option(
    "--method",
    type=make_choice(defaults.LinkerMethod),
    default=defaults.LINKER_METHOD,
    help="'evidence' calls boundaries from --structures, --domains and --hits. The others use sequence alone, and "
    "most of their linkers are false positives.",
)
@click.option(
    "--threshold",
    type=FRACTION,
    help="A linker's minimum probability.  [default: 0.5; for sequence methods, where sensitivity equals precision]",
)
@add_files_option("structures", "PDB or mmCIF files, matched to the proteins by sequence.", "name")
@add_files_option("pae", "Predicted aligned errors of the models, as JSON.", "name")
@click.option(
    "--b-factors",
    type=make_choice(defaults.BFactors),
    default=defaults.B_FACTORS,
    help="Whether the structures' B-factors are pLDDT; 'auto' detects it.",
)
@click.option("--hits", type=FILE, help="Local alignments with homologues, from `search`, BLAST or DIAMOND.")
@click.option("--alignments", type=FILE, multiple=True, help="The proteins' families, as from `align`. Repeatable.")
@add_domain_options
@click.option(
    "--cut",
    type=make_choice(defaults.Cut),
    default=defaults.CUT,
    help="Cut the proteins at predicted linkers, between known domains, or both: at linkers where no domain is known.",
)
@click.option(
    "--min-piece",
    type=click.IntRange(min=1),
    default=defaults.MIN_PIECE_LENGTH,
    help="Minimum length of a piece without a known domain.",
)
@click.option("--fit", is_flag=True, help="Fit the index and its model to the known domains, for index or hmm.")
@click.option(
    "--evaluate",
    is_flag=True,
    help="Evaluate the sequence methods on the known domains, by five-fold cross-validation.",
)
@click.option("--window", default=defaults.LINKER_WINDOW, help="Residues over which a fitted index is averaged; odd.")
@click.option("--iterations", default=defaults.GIBBS_ITERATIONS, help="Of the Gibbs sampler, to fit or evaluate.")
@add_seed_option("the sampler and the folds")
@add_show_options("A protein", defaults.SHOWN_PROTEINS, "the first by name of those with a linker")
@click.option("--no-residues", is_flag=True, help="Do not write residues.tsv, which has a row for every residue.")
def run_linkers(options: LinkersOptions, invocation: Invocation) -> None:
    """Find the boundaries between domains, from structures, known domains or the alignments of homologues.

    FASTA is full-length proteins, one file per genome; with --structures it is optional. Writes linkers.tsv,
    residues.tsv, figures and, with --structures, structural_domains.tsv. With --cut, it also writes pieces/GENOME.faa,
    ready for `search` and `cluster`.
    """
    from domsieve.linkers.models import validate_training_parameters
    from domsieve.linkers.prediction import validate_prediction_parameters

    validate_prediction_parameters(
        options.method,
        options.threshold,
        has_alignments=bool(options.alignments),
        has_evidence=bool(options.structures or options.hits),
    )
    if options.pae and not options.structures:
        raise InputError("--pae needs the models that it belongs to. Provide them (--structures).")
    validate_training_parameters(options.window, options.iterations)
    _validate_combination(
        options.method, options.cut, options.fit, options.evaluate, has_domains=bool(options.annotation.domains)
    )
    if not (options.fit or options.evaluate):
        _validate_published_settings(options.window, options.iterations)
    with start_run(invocation, _OUTPUT_PATTERNS) as run:
        structures = None
        if options.structures:
            structures = domsieve.parse_domains(
                domsieve.read_structures(options.structures, b_factors=options.b_factors),
                domsieve.read_pae(options.pae),
            )
        proteins = structures.proteins if structures and not options.inputs else domsieve.read_proteins(options.inputs)
        known = None
        if options.annotation.domains:
            hits = domsieve.read_assignments(
                options.annotation.domains, analysis=options.annotation.analysis, needs_families=False
            )
            known = domsieve.locate_domains(proteins, hits, max_evalue=options.annotation.domain_evalue)
        model = (
            domsieve.fit_linker_index(known, window=options.window, iterations=options.iterations, seed=options.seed)
            if known and options.fit
            else None
        )
        families = None
        if options.alignments:
            families = domsieve.read_alignments(
                options.alignments, alphabet="protein", allow_single=True, allow_empty=True, spool=True
            )
        result = domsieve.predict_linkers(
            proteins,
            method=options.method,
            structures=structures,
            domains=known if options.method == "evidence" else None,
            hits=domsieve.read_hits(options.hits) if options.hits else None,
            alignments=families,
            model=model,
            threshold=options.threshold,
        )
        shown = _select_proteins(result, options.show, options.show_first)
        accuracy = (
            domsieve.evaluate_linkers(known, window=options.window, iterations=options.iterations, seed=options.seed)
            if known and options.evaluate
            else None
        )
        pieces = None
        if options.cut != "none":
            pieces = domsieve.cut_proteins(
                domains=None if options.cut == "linkers" else known,
                linkers=None if options.cut == "domains" else result,
                min_piece=options.min_piece,
            )
            domsieve.write_proteomes(pieces.proteins, run.directory / "pieces")

        tables = {"linkers": result.linkers} | ({} if options.no_residues else {"residues": result.to_arrow()})
        optional = {"structural_domains": structures, "pieces": pieces, "index": model}
        tables |= {name: part.table for name, part in optional.items() if part}
        tables |= {"accuracy": accuracy.table, "cutoffs": accuracy.cutoffs} if accuracy else {}
        run.write_tables(tables)
        run.notes = result.notes | {"cut at": options.cut}
        if options.seed != SEED and not (options.fit or options.evaluate):
            run.notes["seed"] = "not used: only --fit and --evaluate draw random numbers"
        for part in (structures, pieces, accuracy, known):
            run.notes |= part.notes if part else {}
        if shown or accuracy:
            run.save_figures(_draw_figures(result, shown, known, pieces, accuracy))


def _validate_combination(method: str, cut: str, fit: bool, evaluate: bool, *, has_domains: bool) -> None:
    """Reject combinations in which an option would be ignored."""
    needs = {"Cutting at domains": cut in ("domains", "both"), "Fitting the index": fit, "The evaluation": evaluate}
    for step, is_requested in needs.items():
        if is_requested and not has_domains:
            raise InputError(f"{step} needs the proteins' known domains. Provide them (--domains).")
    if fit and method not in ("hmm", "index"):
        raise InputError("Only the linker index can be fitted. Choose the method hmm or index (--method).")


def _validate_published_settings(window: int, iterations: int) -> None:
    if window != defaults.LINKER_WINDOW:
        raise InputError(
            f"The published index has a window of {defaults.LINKER_WINDOW}. For another, fit your own (--fit)."
        )
    if iterations != defaults.GIBBS_ITERATIONS:
        raise InputError("The sampler runs only to fit or to evaluate. Add --fit or --evaluate, or drop --iterations.")


def _select_proteins(result: "domsieve.Linkers", names: Sequence[str], first: int) -> list[int]:
    if names:
        return list(dict.fromkeys(int(index) for name in names for index in result.find_protein(name)))
    return list(dict.fromkeys([*result.segments["protein_index"].tolist(), *range(len(result.proteins))]))[:first]


def _draw_figures(
    result: "domsieve.Linkers",
    shown: Sequence[int],
    known: "domsieve.Domains | None",
    pieces: "domsieve.Pieces | None",
    accuracy: "domsieve.LinkerAccuracy | None",
) -> Figures:
    if accuracy:
        yield "accuracy", domsieve.plot_linker_accuracy(accuracy)
    names = [result.proteins.names[index] for index in shown]
    if len(set(names)) < len(names):
        names = [f"{name}\t{result.proteins.genomes[index]}" for name, index in zip(names, shown, strict=True)]
    for index, stem in zip(shown, make_file_stems(names).values(), strict=True):
        yield f"protein_{stem}", domsieve.plot_linkers(result, index, domains=known, pieces=pieces)
