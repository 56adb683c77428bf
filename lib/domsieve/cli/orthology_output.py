"""The tables and figures that `orthologs` and `orthogroups` both write."""

from collections.abc import Sequence

import domsieve
from domsieve.cli.run import Figures, Run, make_file_stems
from domsieve.errors import warn

OUTPUT_PATTERNS = (
    *("pairs.tsv", "proteins.tsv", "families.tsv", "selected_orthologs.tsv", "gene_trees.nhx", "species_tree.nwk"),
    *("orthogroups.tsv", "orthogroups_by_genome.tsv", "orthogroup_summary.tsv", "counts.tsv", "genomes.tsv"),
    *("species.png", "pangenome.png", "family_[0-9]*.png"),
)


def write_orthologs(run: Run, result: "domsieve.Orthologs", show: Sequence[str], show_first: int) -> None:
    """Write `result`, with the trees of the families or proteins in `show`, and those proteins' orthologues."""
    proteins = [name for name in show if name not in result.trees]
    run.write_tables({"pairs": result.pairs, "proteins": result.proteins})
    if show:
        run.write_tables({"selected_orthologs": result.list_orthologs(proteins)})
    if groups := result.orthogroups:
        run.write_tables(
            {
                "families": result.families,
                "orthogroups": groups.proteins,
                "orthogroups_by_genome": groups.by_genome,
                "orthogroup_summary": groups.groups,
                "counts": groups.counts,
                "genomes": groups.genomes,
            }
        )
        domsieve.write_nhx(result.trees.values(), run.directory / "gene_trees.nhx")
    if result.species_tree is not None:
        domsieve.write_tree(result.species_tree, run.directory / "species_tree.nwk")
    families = [family for name in show for family in _find_families(result, name) if family in result.trees]
    if not show:
        families = [tree.name for tree in result.select_most_duplicated(show_first)]
    run.save_figures(_draw_figures(result, families, proteins))


def _find_families(result: "domsieve.Orthologs", name: str) -> list[str]:
    from domsieve.matching.names import format_near_matches

    if name in result.trees:
        return [name]
    if not (members := result.find_members(name)):
        known = [*result.trees, *result.proteins["protein"]]
        warn(f"{format_near_matches([name], known)} is in no family of the input, so it has no orthologues.")
    return [member.family for member in members if member.family]


def _draw_figures(result: "domsieve.Orthologs", families: Sequence[str], marked: Sequence[str]) -> Figures:
    if result.orthogroups:
        yield "pangenome", domsieve.plot_pangenome(result.orthogroups)
    yield "species", domsieve.plot_shared_orthologs(result)
    identifiers = {member.representative.name for name in marked for member in result.find_members(name)}
    for name, stem in make_file_stems(families).items():
        yield f"family_{stem}", domsieve.plot_gene_tree(result.trees[name], identifiers)
