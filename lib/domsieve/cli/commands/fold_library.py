"""`domsieve fold-library`."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.options import (
    FILE,
    FILE_OR_DIRECTORY,
    PERCENT,
    add_files_option,
    add_inputs,
    add_run_options,
    make_choice,
)
from domsieve.cli.run import Invocation, start_run
from domsieve.formats.inputs import Input

_OUTPUT_PATTERNS = (
    "library.zip",
    "templates.tsv",
    "templates.fasta",
    "superpositions.tsv",
    "skipped.tsv",
    "residues.tsv",
)


@dataclass(frozen=True)
class FoldLibraryOptions:
    inputs: list[Input]
    alignments: list[Input]
    classes: Path | None
    classes_format: defaults.ClassesFormat
    class_names: Path | None
    b_factors: defaults.BFactors
    skip_bad: bool
    write_residues: bool
    chains: defaults.Chains
    min_plddt: float
    neighbours: int


@click.command("fold-library", cls=Command, short_help="Build a library of structures for fold recognition.")
@add_run_options
@add_inputs("STRUCTURE", "name", FILE_OR_DIRECTORY)
@add_files_option(
    "alignments", "Family alignments, each named after its structure: a file or a directory.", "name", FILE_OR_DIRECTORY
)
@click.option("--classes", type=FILE, help="The structures' SCOP, CATH or ECOD classes, or flat labels.")
@click.option(
    "--classes-format",
    type=make_choice(defaults.ClassesFormat),
    default=defaults.CLASSES_FORMAT,
    help="Their scheme; 'auto' detects it.",
)
@click.option(
    "--class-names",
    type=FILE,
    help="Names of the classes: SCOPe's dir.des, cath-names.txt, or code and name. ECOD's are read from --classes.",
)
@click.option(
    "--chains",
    type=make_choice(defaults.Chains),
    default=defaults.CHAINS,
    help="Whether a file's chains are one template. 'auto' joins them if its alignment or class is of them all.",
)
@click.option(
    "--b-factors",
    type=make_choice(defaults.BFactors),
    default=defaults.B_FACTORS,
    help="Whether they are a predicted model's pLDDT; 'auto' detects it.",
)
@click.option(
    "--min-plddt",
    type=PERCENT,
    default=defaults.MIN_PLDDT,
    help="Minimum pLDDT; other residues of a model contribute only their profile.",
)
@click.option(
    "--neighbours",
    type=click.IntRange(min=0),
    default=defaults.TEMPLATE_NEIGHBOURS,
    help="With how many of its superfamily each template is superposed.",
)
@click.option("--skip-bad", is_flag=True, help="List inputs that cannot be used in skipped.tsv, and continue.")
@click.option("--write-residues", is_flag=True, help="Also write residues.tsv, with a row for each residue.")
def run_fold_library(options: FoldLibraryOptions, invocation: Invocation) -> None:
    """Build the library that `domsieve fold` searches.

    STRUCTURE is a PDB or mmCIF file, gzipped or not, or a directory of them. Writes library.zip, templates.tsv,
    templates.fasta, superpositions.tsv and skipped.tsv.
    """
    from domsieve.formats.class_names import parse_ecod_names
    from domsieve.formats.classification import read_structure_classes
    from domsieve.formats.fasta import write_fasta
    from domsieve.formats.text import Text

    with start_run(invocation, _OUTPUT_PATTERNS) as run:
        classification = read_structure_classes(options.classes, options.classes_format) if options.classes else None
        class_names = None
        if options.class_names:
            class_names = domsieve.read_class_names(options.class_names)
        elif options.classes:
            class_names = parse_ecod_names(Text.read(options.classes).decode())
        structures = domsieve.read_structures(options.inputs, b_factors=options.b_factors, skip_bad=options.skip_bad)
        families = domsieve.Alignments(())
        if options.alignments:
            families = domsieve.read_alignments(
                options.alignments,
                alphabet="protein",
                skip_bad=options.skip_bad,
                allow_single=True,
                allow_empty=True,
                spool=True,
            )
        library = domsieve.build_fold_library(
            structures,
            families,
            classification,
            class_names=class_names,
            skip_bad=options.skip_bad,
            chains=options.chains,
            min_plddt=options.min_plddt,
            neighbours=options.neighbours,
        )
        run.notes = dict(library.notes)
        domsieve.write_fold_library(library, run.directory / "library.zip")
        run.write_tables(
            {
                "templates": domsieve.template_table(library),
                "superpositions": domsieve.superposition_table(library),
                "skipped": library.skipped,
            }
        )
        records = (("_".join(name.split()), sequence) for name, sequence in library.sequences.items())
        write_fasta(records, run.directory / "templates.fasta")
        if options.write_residues:
            run.write_tables({"residues": domsieve.residue_table(library)})
