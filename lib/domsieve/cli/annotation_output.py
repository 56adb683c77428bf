"""The output files that `annotate` and `flag` share."""

from collections.abc import Sequence
from pathlib import Path

import domsieve
from domsieve.cli.run import Figures, Run, make_file_stems

_FLAG_TABLES = ("occurrences", "flagged", "families", "genomes", "missing")
_DOMAIN_TABLES = ("kept", "trusted", "rejected", "architectures", "counts", "events", "branches")
OUTPUT_PATTERNS = (
    *(f"{table}.tsv" for table in (*_FLAG_TABLES, *_DOMAIN_TABLES)),
    *(f"itol/{dataset}.txt" for dataset in ("gains_losses", "domains", "families")),
    *(f"{figure}.png" for figure in ("architectures", "events", "confidence", "evalues", "genomes")),
    "family_[0-9][0-9]*_*.png",
    "result.txt",
    "domains.gff3",
    "labelled.nwk",
)

_GFF_ATTRIBUTES = {
    "Name": "label",
    "Note": "description",
    **{column: column for column in ("genome", "family", "clan", "curated", "resolution", "qvalue")},
}
_HEAT_MAP_FAMILY_COUNT = 50
_BLUE, _ORANGE, _GREEN, _RED, _WHITE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#ffffff"


def write_annotation(annotation: "domsieve.Annotation", run: Run, shown_families: Sequence[str]) -> None:
    """Write the files of `OUTPUT_PATTERNS`, and tree.png. `shown_families` each get a figure."""
    from domsieve.annotation.tables import HIT_COLUMNS, REJECTED_COLUMNS
    from domsieve.formats.gff import write_gff3
    from domsieve.formats.tsv import TableSelection, write_selections

    flags, directory, hits = annotation.flags, run.directory, annotation.hit_table
    (directory / "result.txt").write_text(f"{annotation.notes['result']}\n", encoding="utf-8")
    kept = TableSelection(directory / "kept.tsv", len(HIT_COLUMNS), flags.is_kept)
    write_selections(hits, [kept, TableSelection(directory / "trusted.tsv", hits.num_columns, flags.trust.is_trusted)])
    domsieve.write_table(hits.select(REJECTED_COLUMNS), directory / "rejected.tsv", ~flags.trust.is_trusted)
    run.write_tables({name: getattr(flags, name) for name in _FLAG_TABLES})
    run.write_tables(
        {"architectures": annotation.architecture_table, "events": annotation.events, "branches": annotation.branches}
    )
    write_gff3(annotation.domain_table, _GFF_ATTRIBUTES, directory / "domains.gff3")
    domsieve.write_tree(annotation.labelled_tree, directory / "labelled.nwk")
    _write_counts_and_itol_datasets(annotation, directory)
    run.save_figures(_draw_figures(annotation, shown_families))


def _write_counts_and_itol_datasets(annotation: "domsieve.Annotation", directory: Path) -> None:
    import numpy as np
    import pandas as pd

    from domsieve.formats.itol import write_itol_dataset
    from domsieve.formats.tsv import write_sparse_matrix

    cells = annotation.count_genes()
    write_sparse_matrix(cells["family"], cells["genome"], cells["count"], directory / "counts.tsv")

    (itol := directory / "itol").mkdir()
    events = annotation.branches.set_index("node")[["gains", "losses"]][1:]
    events = events[events.sum(axis=1) > 0]
    write_itol_dataset("PIECHART", "Families gained and lost", events, [_GREEN, _RED], itol / "gains_losses.txt")

    hits, trust = annotation.flags.assignments, annotation.flags.trust
    leaves = list(annotation.labelled_tree.leaf_names)
    masks = {"pass the threshold": trust.is_trusted & ~trust.is_addition, "added": trust.is_addition}
    totals = {
        name: np.bincount(hits.get_column("genome")[mask], minlength=len(hits.genomes)) for name, mask in masks.items()
    }
    bars = pd.DataFrame(totals, hits.genomes).loc[leaves]
    write_itol_dataset("MULTIBAR", "Trusted domains", bars, [_BLUE, _ORANGE], itol / "domains.txt")

    families = annotation.flags.families.assign(name=annotation.family_labels["name"]).query("genomes > 0")
    families = families.loc[(families["gains"] + families["losses"]).nlargest(_HEAT_MAP_FAMILY_COUNT).index]
    counts = cells[cells["family"].isin(families["family"])].pivot(index="genome", columns="family", values="count")
    counts = counts.reindex(index=leaves, columns=families["family"]).fillna(0).astype(int)
    label = "Genes of the families with most gains and losses"
    write_itol_dataset(
        "HEATMAP", label, counts.set_axis(families["name"], axis=1), [_WHITE, _BLUE], itol / "families.txt"
    )


def _draw_figures(annotation: "domsieve.Annotation", families: Sequence[str]) -> Figures:
    flags = annotation.flags
    yield "architectures", domsieve.plot_architectures(annotation)
    yield "events", domsieve.plot_events(annotation)
    yield "confidence", domsieve.plot_confidence(flags)
    yield "evalues", domsieve.plot_evalues(flags)
    yield "genomes", domsieve.plot_genomes(flags)
    yield "tree", domsieve.plot_tree(flags.tree)
    for family, stem in make_file_stems(families).items():
        yield f"family_{stem}", domsieve.plot_family(flags, family)
