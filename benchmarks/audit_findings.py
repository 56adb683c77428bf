"""Which findings of Abeln et al. (2007) hold on the shared assignments. Needs BLAST+.

Run as `python -m benchmarks.audit_findings DATA`.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

import domsieve
from benchmarks.psiblast_assignments import write_psiblast_assignments
from domsieve import Assignments, Audit, Tree
from domsieve.audit.auditing import format_base_column
from domsieve.audit.enrichment import compute_class_rates
from domsieve.defaults import AUDIT_SIGNIFICANCE, BASE_EVALUES

DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)
_SHUFFLES = 100


def print_table(title: str, table: pd.DataFrame) -> None:
    print(f"\n## {title}\n\n{table.to_string(index=False)}", flush=True)


def print_audit(title: str, audit: Audit) -> None:
    print_table(title, audit.tests)
    print(audit.correlations.to_string(index=False))
    for item, value in audit.notes.items():
        print(f"{item}: {str(value)[:130]}")


def iter_rises(sets: dict[str, tuple[Assignments, Tree | None]]) -> Iterator[dict[str, object]]:
    for name, (hits, tree) in sets.items():
        if rise := domsieve.audit_flags(domsieve.flag_isolated(hits, tree)).rise:
            yield {"hits": name, "suggested": rise.suggested, **vars(rise)}


def sum_rank_quintiles(audit: Audit) -> pd.DataFrame:
    ranks = audit.ranks.groupby(np.arange(len(audit.ranks)) * 5 // len(audit.ranks))
    return ranks.sum().round().assign(evalue=ranks["evalue"].max()).drop(columns="rank")


def drop_overlaps_between_clans(hits: Assignments, clans: list[str | None]) -> Assignments:
    merged = hits.rename_families([clan or family for family, clan in zip(hits.families, clans, strict=True)])
    return hits.select_rows(~merged.is_overlapped)


def measure_false_positive_rate(audit: Audit, labels: list[str | None], genomes: int) -> pd.Series:
    """Return how often a class is significant after the families' classes are shuffled."""
    rng = np.random.default_rng(0)
    shuffled = (list(rng.permutation(np.array(labels, object))) for _ in range(_SHUFFLES))
    rates = pd.concat(
        compute_class_rates(audit.evidence, {"": class_names}, genomes, 500, seed)
        for seed, class_names in enumerate(shuffled)
    )
    return (
        rates.loc[rates["measure"] == "flagged", ["p_value", "p_value_by_entries"]] <= 2 * AUDIT_SIGNIFICANCE
    ).mean()


@click.command(help=__doc__)
@click.argument("data", type=DIRECTORY)
@click.option("--searches", type=DIRECTORY, help="A directory that caches the PSI-BLAST search between runs.")
def main(data: Path, searches: Path | None) -> None:
    searches = searches or Path(click.get_current_context().with_resource(TemporaryDirectory()))
    if not (searches / "psiblast.tsv").exists():
        write_psiblast_assignments(data, searches)
    psiblast = domsieve.read_assignments(
        searches / "psiblast.tsv", protein_genomes=searches / "protein_genomes.tsv", inclusion_evalue=1e-5
    )
    real = domsieve.read_assignments(data / "assignments/real.tsv.gz")
    decoys = domsieve.read_assignments(data / "assignments/decoy.tsv.gz")
    other = domsieve.read_assignments(data.glob("genomes/pfam200_hmmsearch/*.gz"))
    tree = domsieve.read_trees(data / "genomes/proteomes/tree_three_domains_topology.nwk")[0]
    classes = domsieve.read_classes(data / "genomes/pfam_library/Pfam-A.hmm.dat.gz")
    sources = domsieve.read_sources(searches / "sources.tsv")

    flags = domsieve.flag_isolated(real, tree)
    audit = domsieve.audit_flags(flags, second=psiblast, classes=classes)
    print_audit("Pfam 450, with PSI-BLAST as the second method", audit)
    print_table("By decade", audit.distributions.tail(21))
    print_table("By rank", sum_rank_quintiles(audit).T.reset_index())
    print({base: round(audit.ranks[format_base_column(base)].sum()) for base in BASE_EVALUES})
    print_table("Types", audit.classes[audit.classes["scheme"] == "type"])
    print_audit("Pfam 450, with Pfam 200 as the second search", domsieve.audit_flags(flags, second=other))
    replicate = domsieve.audit_flags(domsieve.flag_isolated(other, tree), classes=classes)
    print_audit("Pfam 200", replicate)
    print_table("Its types", replicate.classes[replicate.classes["scheme"] == "type"])
    by_psiblast = domsieve.audit_flags(domsieve.flag_isolated(psiblast, tree), second=real, sources=sources)
    print_audit("PSI-BLAST, with its sources", by_psiblast)

    labels = classes.look_up(real.families, real.family_names)
    between = domsieve.audit_flags(flags, later=drop_overlaps_between_clans(real, labels["clan"]))
    print_table("Overlapped by another clan", between.tests[between.tests["test"] == "removed"])
    reversed_hits = decoys.to_frame().assign(protein=lambda rows: "reversed " + rows["protein"])
    mixed = Assignments.from_frame(pd.concat([real.to_frame(), reversed_hits], ignore_index=True))
    cleaned = domsieve.audit_flags(domsieve.flag_isolated(mixed, tree), later=real)
    print_table(
        "Real and decoy hits, with the real ones as the later release", cleaned.tests.query("test == 'removed'")
    )
    print_table("Decoys by decade", domsieve.audit_flags(domsieve.flag_isolated(decoys, tree)).distributions.tail(8))

    sets = {"Pfam 450": (real, tree), "Pfam 450, own tree": (real, None), "Pfam 200": (other, tree)}
    sets |= {
        "PSI-BLAST": (psiblast, tree),
        "Pfam 450 cut at 1e-4": (real.select_rows(real.get_column("evalue") <= 1e-4), tree),
    }
    print_table("Thresholds", pd.DataFrame(iter_rises(sets)))
    rates = {
        scheme: measure_false_positive_rate(audit, class_names, len(real.genomes))
        for scheme, class_names in labels.items()
    }
    print_table("Classes called unusual after shuffling (2% is right)", pd.DataFrame(rates).reset_index())


if __name__ == "__main__":
    main()
