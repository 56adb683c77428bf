"""`domsieve tree`."""

import click

import domsieve
from domsieve.cli.command import Command
from domsieve.cli.genome_options import GenomeOptions, add_input_options, add_tree_options
from domsieve.cli.options import add_run_options
from domsieve.cli.run import Invocation, start_run


@click.command("tree", cls=Command, short_help="Build a tree of genomes from the families that they have.")
@add_run_options
@add_input_options
@add_tree_options
def run_tree(options: GenomeOptions, invocation: Invocation) -> None:
    """Build a tree of genomes from the families that they have, or fit your own (--tree) to them.

    INPUT is domain hits (a file for each genome, or one table with a genome column) or a matrix of families by
    genomes. Writes tree.nwk, normalised.nwk, tree.png and summary.tsv.
    """
    with start_run(invocation, options.list_tree_outputs(invocation.output_directory)) as run:
        assignments, genome_tree = options.read_inputs()
        run.notes = genome_tree.notes | assignments.notes
        options.write_trees(genome_tree, run.directory, invocation.output_directory)
        options.write_distances_if_requested(assignments, run.directory)
        if run.draws_figures:
            run.save_figures([("tree", domsieve.plot_tree(genome_tree))])
