"""`domsieve cluster`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click

import domsieve
from domsieve import defaults
from domsieve.cli.command import Command
from domsieve.cli.domain_options import ReferenceOptions, add_reference_options
from domsieve.cli.options import (
    EVALUE,
    FILE,
    FRACTION,
    PERCENT,
    add_columns_option,
    add_genes_option,
    add_run_options,
    combine_options,
    make_choice,
)
from domsieve.cli.run import Invocation, start_run
from domsieve.formats.inputs import Input

_FASTA_DIRECTORY = "family_fasta"
_OUTPUT_PATTERNS = (
    *("clusters.tsv", "families.tsv", "suspects.tsv", "counts.tsv", "sweep.tsv", "sweep.png"),
    f"{_FASTA_DIRECTORY}/F[0-9]*.faa",
)
# The meaning of the third column of an edge list without a header, by criterion.
_THIRD_COLUMNS: dict[str | None, Literal["evalue", "score", "identity"]] = {
    "evalue": "evalue",
    "identity": "identity",
    "score": "score",
    "weighted": "score",
}
_METHOD = make_choice(defaults.ClusterMethod)

_add_linkage_options = combine_options(
    click.option("--method", type=_METHOD, default=defaults.CLUSTER_METHOD, help="How links become clusters."),
    click.option(
        "--criterion",
        type=make_choice(defaults.Criterion),
        help="A link's strength; 'covered' is identity times the coverage of each protein.  "
        "[default: covered for sl-al, else evalue]",
    ),
    click.option(
        "--threshold",
        type=click.FloatRange(min=0),
        help="An E-value for 'evalue', else the minimum strength.  [default: one for each criterion]",
    ),
    click.option(
        "--max-evalue",
        type=EVALUE,
        help=f"Maximum E-value of a hit.  [default: {defaults.HIT_MAX_EVALUE}, or a larger threshold]",
    ),
    click.option(
        "--min-coverage",
        type=FRACTION,
        default=defaults.MIN_COVERAGE,
        help="Drop pairs that cover less than this fraction of the shorter protein.",
    ),
    click.option(
        "--min-identity",
        type=PERCENT,
        help="Recluster, by average linkage on identity, clusters with a pair under this percentage: SL-AL as "
        "published.",
    ),
    click.option(
        "--identity-floor", type=PERCENT, help="Split clusters until every pair has at least this percent identity."
    ),
    click.option(
        "--min-lek",
        type=click.FloatRange(0, 1, min_open=True),
        default=defaults.MIN_LEK,
        help="For fractional linkage: the fraction of matches that two proteins must have in common.",
    ),
)


@dataclass(frozen=True)
class ClusterOptions:
    hits: Path
    columns: str | None
    fasta: list[Input]
    genes: tuple[Path, ...]
    write_fasta: bool
    fasta_min_size: int
    sweep: bool
    sweep_threshold: tuple[float, ...]
    sweep_method: tuple[defaults.ClusterMethod, ...]
    method: defaults.ClusterMethod
    criterion: defaults.Criterion | None
    threshold: float | None
    max_evalue: float | None
    min_coverage: float
    min_identity: float | None
    identity_floor: float | None
    min_lek: float
    reference: ReferenceOptions


@click.command(
    "cluster", cls=Command, short_help="Cluster proteins into families that are alike over their whole length."
)
@add_run_options
@click.argument("hits", type=FILE)
@add_columns_option
@click.option("--fasta", type=FILE, multiple=True, help="The proteins of one genome. Repeatable.")
@click.option("--manifest", type=FILE, help="More FASTA files, as lines of genome, tab, path.")
@add_genes_option
@_add_linkage_options
@click.option("--write-fasta", is_flag=True, help=f"Also write each family's sequences, into {_FASTA_DIRECTORY}/.")
@click.option(
    "--fasta-min-size",
    type=click.IntRange(min=1),
    default=defaults.MIN_FASTA_FAMILY_SIZE,
    help="Minimum size of a family to write.",
)
@click.option("--sweep", is_flag=True, help="Also try a range of thresholds: sweep.tsv and sweep.png.")
@click.option("--sweep-threshold", type=click.FloatRange(min=0), multiple=True, help="One to try. Repeatable.")
@click.option("--sweep-method", type=_METHOD, multiple=True, help="Another method to sweep. Repeatable.")
@add_reference_options
def run_cluster(options: ClusterOptions, invocation: Invocation) -> None:
    """Cluster proteins into families that are alike over their whole length.

    HITS is a search of all against all: from `search`, BLAST, DIAMOND, MMseqs2 or phmmer, or a list of edges. Writes
    clusters.tsv, families.tsv, suspects.tsv, summary.tsv and, for several genomes, counts.tsv. With domains or
    curated families the thresholds are swept and scored.
    """
    with start_run(invocation, _OUTPUT_PATTERNS) as run:
        if options.write_fasta and not options.fasta:
            raise domsieve.InputError(
                "Writing each family's sequences needs the proteins. Provide their FASTA (--fasta)."
            )
        truth = options.reference.read_reference()
        proteins = domsieve.read_proteins(options.fasta) if options.fasta else None
        third_column = _THIRD_COLUMNS.get(options.criterion)
        families = domsieve.cluster_proteins(
            domsieve.read_hits(options.hits, columns=options.columns, third_column=third_column),
            proteins,
            genes=domsieve.read_genes(options.genes) if options.genes else None,
            method=options.method,
            criterion=options.criterion,
            threshold=options.threshold,
            max_evalue=options.max_evalue,
            min_coverage=options.min_coverage,
            min_identity=options.min_identity,
            identity_floor=options.identity_floor,
            min_lek=options.min_lek,
        )
        run.notes = dict(families.notes)
        tables = {name: getattr(families, name) for name in ("clusters", "families", "suspects", "counts")}
        if options.sweep or options.sweep_threshold or options.sweep_method or truth is not None:
            tables["sweep"] = domsieve.sweep_thresholds(
                families,
                options.sweep_threshold,
                methods=options.sweep_method,
                reference=truth,
                domain_evalue=options.reference.domain_evalue,
            )
            run.notes |= tables["sweep"].attrs["notes"]
            if run.draws_figures:
                run.save_figures([("sweep", domsieve.plot_sweep(tables["sweep"]))])
        run.write_tables(tables)
        if options.write_fasta:
            _write_fasta(families, options.fasta_min_size, run.directory / _FASTA_DIRECTORY)


def _write_fasta(families: "domsieve.Families", min_size: int, directory: Path) -> None:
    from domsieve.formats.fasta import write_fasta

    directory.mkdir()
    for name, sequences in families.sequences(min_size):
        write_fasta(sequences.items(), directory / f"{name}.faa")
