"""Every command on a small input, a usual one, and one ten times that."""

from collections.abc import Callable

from benchmarks.speed.inputs import Inputs, list_files
from benchmarks.speed.job import Job

SPECIES = 12
TEMPLATES = 818


def make_assign_job(inputs: Inputs, proteins: int) -> Job:
    return Job(
        "assign", list_files(inputs.get_proteins(proteins, 1)), {"profiles": inputs.get_profiles() / "library.hmm"}
    )


def make_annotate_job(inputs: Inputs, proteins: int) -> Job:
    job = make_assign_job(inputs, proteins)
    return Job("annotate", job.inputs, job.options)


def make_tree_job(inputs: Inputs, genomes: int) -> Job:
    return Job("tree", [inputs.get_matrix(genomes, 5_000) / "matrix.tsv"])


def get_content_shape(genomes: int) -> tuple[int, int, int]:
    return 4_000 * genomes, genomes, 5_000


def make_flag_job(inputs: Inputs, genomes: int) -> Job:
    return Job("flag", [inputs.get_assignments(*get_content_shape(genomes)) / "hits.tsv"])


def make_audit_job(inputs: Inputs, genomes: int) -> Job:
    return Job("audit", make_flag_job(inputs, genomes).inputs)


def make_search_job(inputs: Inputs, proteins: int) -> Job:
    return Job("search", list_files(inputs.get_proteins(proteins, 2)), {"engine": "diamond"})


def make_cluster_job(inputs: Inputs, hits: int) -> Job:
    return Job("cluster", [inputs.get_hits(hits // 40, hits, hits // 400) / "hits.tsv"])


def make_consistency_job(inputs: Inputs, proteins: int) -> Job:
    directory = inputs.get_clusterings(proteins)
    return Job("consistency", [directory / "clusters.tsv"], {"domains": directory / "domains.tsv"})


def make_align_job(inputs: Inputs, families: int) -> Job:
    directory = inputs.get_families(families, SPECIES)
    return Job("align", list_files(directory / "proteomes"), {"clusters": directory / "clusters.tsv"})


def make_orthologs_job(inputs: Inputs, families: int) -> Job:
    return Job("orthologs", [inputs.get_families(families, SPECIES) / "alignments.sto"])


def make_arcs_job(inputs: Inputs, families: int) -> Job:
    return Job("arcs", make_orthologs_job(inputs, families).inputs)


def make_linkers_job(inputs: Inputs, proteins: int) -> Job:
    return Job("linkers", list_files(inputs.get_proteins(proteins, 1)))


def make_fold_job(inputs: Inputs, queries: int) -> Job:
    alignments = list_files(inputs.get_structures(queries) / "msa")
    return Job("fold", alignments, {"library": inputs.get_library(TEMPLATES) / "library.zip"})


def make_rocn_job(inputs: Inputs, hits: int) -> Job:
    directory = inputs.get_search(hits // 200, 200, "blast")
    return Job("rocn", [directory / "hits.tsv"], {"truth": directory / "truth.tsv"})


SIZES: dict[str, tuple[Callable[[Inputs, int], Job], str, int, int]] = {
    # The job, what is counted, and the small and the usual number.
    "annotate": (make_annotate_job, "proteins", 200, 3_000),
    "assign": (make_assign_job, "proteins", 200, 3_000),
    "tree": (make_tree_job, "genomes", 20, 400),
    "flag": (make_flag_job, "genomes", 10, 120),
    "audit": (make_audit_job, "genomes", 10, 120),
    "search": (make_search_job, "proteins", 100, 1_500),
    "cluster": (make_cluster_job, "hits", 20_000, 600_000),
    "consistency": (make_consistency_job, "proteins", 1_000, 50_000),
    "align": (make_align_job, "families", 10, 150),
    "orthologs": (make_orthologs_job, "families", 10, 150),
    "arcs": (make_arcs_job, "families", 10, 150),
    "linkers": (make_linkers_job, "proteins", 50, 4_000),
    "fold-library": (Inputs.make_library_job, "structures", 3, 30),
    "fold": (make_fold_job, "queries", 1, 10),
    "rocn": (make_rocn_job, "hits", 60_000, 600_000),
}


def get_input_counts(command: str) -> dict[str, int]:
    *_, small, usual = SIZES[command]
    return {"small": small, "usual": usual, "large": 10 * usual}


def make_sized_job(inputs: Inputs, command: str, size: str) -> Job:
    return SIZES[command][0](inputs, get_input_counts(command)[size])
