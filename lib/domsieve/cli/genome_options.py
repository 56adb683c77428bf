"""Options shared by `tree`, `flag` and `audit`, and the input and output that depend on them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click

import domsieve
from domsieve import defaults
from domsieve.cli.domain_options import add_analysis_option
from domsieve.cli.options import (
    EVALUE,
    FILE,
    add_files_option,
    add_format_option,
    add_genes_option,
    add_inputs,
    add_seed_option,
    combine_options,
    make_choice,
)
from domsieve.errors import InputError
from domsieve.formats.inputs import Input

_TREE_FILES = ("tree.nwk", "normalised.nwk", "tree.png", "distances.tsv")

add_input_options = combine_options(
    add_inputs("INPUT", "name"),
    add_format_option(defaults.AssignmentFormat, defaults.ASSIGNMENT_FORMAT),
    add_analysis_option,
    click.option(
        "--inclusion-evalue",
        type=EVALUE,
        default=defaults.INCLUSION_EVALUE,
        help="The inclusion threshold that PSI-BLAST was run with.",
    ),
    click.option("--family-map", type=FILE, help="Table of model and family; merges models."),
    click.option(
        "--family-info", type=FILE, help="Pfam-A.hmm.dat or Pfam-A.clans.tsv: clans, nesting and gathering thresholds."
    ),
    add_genes_option,
    click.option("--protein-genomes", type=FILE, help="Table of protein and genome, for hits on many genomes."),
)

add_user_tree_options = combine_options(
    click.option(
        "--tree",
        "tree_files",
        type=FILE,
        multiple=True,
        help="Your own tree (Newick, NHX or NEXUS). Several are joined at a root.  [default: build one]",
    ),
    click.option("--skip-missing", is_flag=True, help="Accept genomes that are missing from --tree."),
)

add_tree_options = combine_options(
    add_user_tree_options,
    click.option(
        "--max-evalue",
        type=EVALUE,
        default=defaults.TREE_MAX_EVALUE,
        help="Maximum E-value of the hits used to build the tree.",
    ),
    click.option(
        "--distance",
        type=make_choice(defaults.Distance),
        default=defaults.DISTANCE,
        help="How shared families become a distance.",
    ),
    click.option(
        "--root",
        type=make_choice(defaults.Rooting),
        help="Where to root.  [default: the outgroup if one is named, else a rooted tree's root, else the midpoint]",
    ),
    click.option("--outgroup", multiple=True, metavar="NAME", help="A genome to root by. Repeatable."),
    click.option(
        "--bootstrap",
        type=click.IntRange(min=0),
        default=defaults.TREE_BOOTSTRAP,
        help="Bootstrap replicates over families, for support values.",
    ),
    add_seed_option("the random samples"),
    click.option("--write-distances", is_flag=True, help="Also write distances.tsv."),
)


@dataclass(frozen=True)
class GenomeOptions:
    """The values of `add_input_options` and `add_tree_options`."""

    inputs: list[Input]
    format: defaults.AssignmentFormat
    analysis: str | None
    inclusion_evalue: float
    family_map: Path | None
    family_info: Path | None
    genes: tuple[Path, ...]
    protein_genomes: Path | None
    tree_files: tuple[Path, ...]
    skip_missing: bool
    max_evalue: float
    distance: defaults.Distance
    root: defaults.Rooting | None
    outgroup: tuple[str, ...]
    bootstrap: int
    seed: int
    write_distances: bool

    def __post_init__(self) -> None:
        from domsieve.genome_tree.building import validate_rooting

        validate_rooting(self.root, self.outgroup)
        if self.root == "keep" and not self.tree_files:
            raise InputError("There is no root to keep. Provide your own tree (--tree), or choose another root.")
        if self.bootstrap and self.tree_files:
            raise InputError("Only a tree built here can be bootstrapped. Omit --bootstrap or --tree.")

    @cached_property
    def user_trees(self) -> list["domsieve.Tree"]:
        return [tree for path in self.tree_files for tree in domsieve.read_trees(path)]

    @cached_property
    def family_records(self) -> "domsieve.FamilyInfo | None":
        return domsieve.read_family_info(self.family_info) if self.family_info else None

    def read_inputs(self, allow_trivial_tree: bool = False) -> tuple["domsieve.Assignments", "domsieve.GenomeTree"]:
        """Read the assignments, and build or adopt the tree of their genomes."""
        from domsieve.genome_tree.building import make_trivial_tree

        trees = self.user_trees  # first, so that a bad tree is reported before a long read
        assignments = self._read_assignments(self.inputs, self.format, self.family_records)
        needs_no_tree = allow_trivial_tree and (not trees or len(assignments.genomes) == 1)
        if needs_no_tree and (trivial_tree := make_trivial_tree(assignments, self.max_evalue)):
            return assignments, trivial_tree
        if trees:
            return assignments, domsieve.adopt_tree(
                trees, assignments, root=self.root, outgroup=self.outgroup, skip_missing=self.skip_missing
            )
        return assignments, domsieve.build_tree(
            assignments,
            max_evalue=self.max_evalue,
            distance=self.distance,
            outgroup=self.outgroup,
            bootstrap=self.bootstrap,
            seed=self.seed,
        )

    def read_additional(self, files: list[Input]) -> "domsieve.Assignments | None":
        """Read additional assignments, in any format, with the same mapping tables."""
        return self._read_assignments(files, defaults.ASSIGNMENT_FORMAT, None) if files else None

    def read_decoys(self, files: list[Input]) -> "domsieve.Assignments | None":
        """Read decoy hits, which have the format of the input."""
        return self._read_assignments(files, self.format, self.family_records, are_decoys=True) if files else None

    def _read_assignments(
        self,
        files: list[Input],
        format: defaults.AssignmentFormat,
        family_info: "domsieve.FamilyInfo | None",
        are_decoys: bool = False,
    ) -> "domsieve.Assignments":
        return domsieve.read_assignments(
            files,
            format=format,
            analysis=self.analysis,
            inclusion_evalue=self.inclusion_evalue,
            family_map=self.family_map,
            genes=self.genes,
            protein_genomes=self.protein_genomes,
            family_info=family_info,
            are_decoys=are_decoys,
        )

    def list_tree_outputs(self, output_directory: Path) -> list[str]:
        """List the tree files to write, except inputs: `tree` and `flag --tree` may share an output directory."""
        input_paths = {path.resolve() for path in self.tree_files}
        return [name for name in _TREE_FILES if (output_directory / name).resolve() not in input_paths]

    def write_trees(self, tree: "domsieve.GenomeTree", directory: Path, output_directory: Path) -> None:
        for name, tree_variant in (("tree.nwk", tree.tree), ("normalised.nwk", tree.normalised)):
            if name in self.list_tree_outputs(output_directory):
                domsieve.write_tree(tree_variant, directory / name)
            elif [domsieve.format_newick(user_tree) for user_tree in self.user_trees] != [
                domsieve.format_newick(tree_variant)
            ]:
                raise InputError(
                    f"{output_directory / name} would be replaced by its pruned or rerooted form. Choose another --out."
                )

    def write_distances_if_requested(self, assignments: "domsieve.Assignments", directory: Path) -> None:
        from domsieve.formats.tsv import write_square_matrix

        if self.write_distances:
            table = domsieve.genome_distances(assignments, max_evalue=self.max_evalue, distance=self.distance)
            write_square_matrix(table.to_numpy(), list(table.index), "genome", directory / "distances.tsv")


_COST = click.FloatRange(defaults.MIN_COST, defaults.MAX_COST)

add_flagging_options = combine_options(
    click.option(
        "--weak-evalue",
        type=EVALUE,
        help=f"Hits above this E-value are weak.  [default: {defaults.WEAK_EVALUE:g}; "
        f"{defaults.SUPERFAMILY_WEAK_EVALUE:g} for SUPERFAMILY]",
    ),
    click.option(
        "--max-copies", type=click.IntRange(min=1), default=defaults.MAX_COPIES, help="Maximum copy number to flag."
    ),
    click.option("--base-evalue", type=EVALUE, help="Maximum E-value of a hit that supports related genomes."),
    add_files_option("second", "A second method's hits in the same genomes.", "genome"),
    click.option("--gain-cost", type=_COST, default=defaults.GAIN_COST, help="The cost of gaining a family."),
    click.option("--loss-cost", type=_COST, default=defaults.LOSS_COST, help="The cost of losing one."),
)


@dataclass(frozen=True)
class FlaggingOptions:
    """The values of `add_flagging_options`: the published flagging rule."""

    weak_evalue: float | None
    max_copies: int
    base_evalue: float | None
    second: list[Input]
    gain_cost: float
    loss_cost: float
