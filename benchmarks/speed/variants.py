"""The methods and options that do real work, on the usual input, and inputs of awkward shapes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from benchmarks.speed import sizes
from benchmarks.speed.inputs import Inputs, list_files
from benchmarks.speed.job import Job
from domsieve.defaults import ClusterMethod, ColumnScore
from domsieve.defaults import FoldMethod as FoldMethod

Variants = Iterator[tuple[str, Job]]


def _make_option_variant(job: Job, **options: object) -> tuple[str, Job]:
    """A label names the options, but not their files."""
    words = [
        f"--{name.replace('_', '-')}" + (f" {value}" if type(value) in (int, float, str) else "")
        for name, value in options.items()
    ]
    return f"`{' '.join(words)}`", job.add_options(**options)


def _make_gzip_variant(inputs: Inputs, job: Job) -> tuple[str, Job]:
    return "gzipped", replace(job, inputs=list(map(inputs.gzipped, job.inputs)))


def iter_annotate_variants(inputs: Inputs, base_job: Job) -> Variants:
    files = list_files(inputs.get_proteins(sizes.get_input_counts("annotate")["usual"], 30))
    yield "in 30 genomes", replace(base_job, inputs=files)


def iter_assign_variants(inputs: Inputs, base_job: Job) -> Variants:
    yield _make_option_variant(base_job, decoys=True)
    yield (
        "in 300 files",
        replace(base_job, inputs=list_files(inputs.get_proteins(sizes.get_input_counts("assign")["usual"], 300))),
    )
    yield "one protein of 35,000 residues", replace(base_job, inputs=list_files(inputs.get_long_protein(35_000)))


def iter_tree_variants(inputs: Inputs, base_job: Job) -> Variants:
    yield _make_option_variant(base_job, distance="jaccard")
    yield _make_option_variant(base_job, bootstrap=100)
    yield _make_option_variant(base_job, write_distances=True)
    yield _make_gzip_variant(inputs, base_job)
    yield "3,000 identical genomes", Job("tree", list_files(inputs.get_identical_genomes(3_000)))
    yield "10,000 genomes", Job("tree", [inputs.get_matrix(10_000, 4_000) / "matrix.tsv"])


def _iter_content_shapes(inputs: Inputs, command: str) -> Variants:
    shape = (500_000, 2_000, 500)
    beside, hits = inputs.get_assignment_side_files(*shape), inputs.get_assignments(*shape) / "hits.tsv"
    yield "2,000 genomes of 250 hits", Job(command, [hits])
    yield "those on a ladder of a tree", Job(command, [hits], {"tree": beside / "ladder.nwk"})
    yield "those in 2,000 gzipped files", Job(command, list_files(beside / "files"))
    yield "those with tied E-values", Job(command, [beside / "tied.tsv"])


def iter_flag_variants(inputs: Inputs, base_job: Job) -> Variants:
    beside = inputs.get_assignment_side_files(*sizes.get_content_shape(sizes.get_input_counts("flag")["usual"]))
    for name in ("decoys", "second", "completeness"):
        yield _make_option_variant(base_job, **{name: beside / f"{name}.tsv"})
    yield _make_option_variant(base_job, base_evalue=1e-10)
    yield _make_option_variant(base_job, bootstrap=100)
    yield _make_gzip_variant(inputs, base_job)
    yield from _iter_content_shapes(inputs, "flag")
    yield "10,000 genomes", Job("flag", [inputs.get_assignments(4_000_000, 10_000, 1_000) / "hits.tsv"])


def iter_audit_variants(inputs: Inputs, base_job: Job) -> Variants:
    beside = inputs.get_assignment_side_files(*sizes.get_content_shape(sizes.get_input_counts("audit")["usual"]))
    yield _make_option_variant(base_job, second=beside / "second.tsv", later=beside / "second.tsv")
    yield _make_option_variant(base_job, classes=beside / "classes.tsv")
    yield from _iter_content_shapes(inputs, "audit")


def iter_search_variants(inputs: Inputs, base_job: Job) -> Variants:
    yield _make_option_variant(base_job, sensitivity="fast")
    few = Job("search", list_files(inputs.get_proteins(300, 2)))
    for engine in ("phmmer", "blastp", "jackhmmer", "psiblast"):
        yield f"300 proteins by {engine}", few.add_options(engine=engine)
    yield (
        "in 300 files",
        replace(base_job, inputs=list_files(inputs.get_proteins(sizes.get_input_counts("search")["usual"], 300))),
    )


def iter_cluster_variants(inputs: Inputs, base_job: Job) -> Variants:
    for method in get_args(ClusterMethod)[1:]:
        yield _make_option_variant(base_job, method=method)
    for options in ({"criterion": "weighted"}, {"min_identity": 30}, {"identity_floor": 30}, {"sweep": True}):
        yield _make_option_variant(base_job, **options)
    yield _make_gzip_variant(inputs, base_job)
    real = inputs.get_real_families() / "search/hits.tsv"
    proteomes = Job("cluster", [real], {"fasta": inputs.proteomes})
    yield "30 real proteomes with `--write-fasta`", proteomes.add_options(write_fasta=True)
    yield "those by `--criterion global`", proteomes.add_options(criterion="global")
    clique = Job("cluster", [inputs.get_clique(1_000) / "hits.tsv"])
    yield "one cluster of a million tied hits", clique
    for method in ("average", "fractional"):
        yield f"that by `{method}`", clique.add_options(method=method)
    for millions in (5, 50):
        directory = inputs.get_hits(15_000 * millions, millions * 10**6, 2_000 * millions)
        label = f"{millions} million hits with a component of {2_000 * millions:,} proteins"
        yield label, Job("cluster", [directory / "hits.tsv"])


def iter_consistency_variants(inputs: Inputs, base_job: Job) -> Variants:
    (clusters,) = base_job.inputs
    yield "`--families`", Job("consistency", [clusters], {"families": clusters})
    yield "one giant cluster", replace(base_job, inputs=[clusters.with_name("giant.tsv")])


def iter_align_variants(inputs: Inputs, base_job: Job) -> Variants:
    directory = inputs.get_families(1, 500)
    yield (
        "one family in 500 species",
        Job("align", list_files(directory / "proteomes"), {"clusters": directory / "clusters.tsv"}),
    )


def iter_orthologs_variants(inputs: Inputs, base_job: Job) -> Variants:
    yield _make_option_variant(base_job, no_rearrange=True)
    yield _make_option_variant(base_job, species_tree=base_job.inputs[0].with_name("species.nwk"))
    trees = inputs.get_gene_trees(sizes.get_input_counts("orthologs")["usual"], sizes.SPECIES) / "gene_trees.nhx"
    yield "from gene trees, with `--reroot`", Job("orthologs", [trees], {"reroot": True})
    yield "from the hits of 30 real proteomes", Job("orthologs", [inputs.get_real_families() / "search/hits.tsv"])
    yield "one family in 500 species", Job("orthologs", [inputs.get_families(1, 500) / "alignments.sto"])
    ladder = inputs.get_ladder_gene_tree(2_000)
    yield "a ladder of 2,000 genes", Job("orthologs", [ladder / "tree.nwk"], {"species": ladder / "species.tsv"})


def iter_arcs_variants(inputs: Inputs, base_job: Job) -> Variants:
    for score in get_args(ColumnScore)[1:]:
        if "unweighted" not in score:
            yield _make_option_variant(base_job, score=score)
    yield _make_gzip_variant(inputs, base_job)
    for depth, width in ((20, 50_000), (100_000, 1_000)):
        yield f"{depth:,} sequences by {width:,} columns", Job("arcs", list_files(inputs.get_alignment(depth, width)))


def iter_linkers_variants(inputs: Inputs, base_job: Job) -> Variants:
    for options in ({"method": "index"}, {"method": "hmm"}, {"method": "network", "cut": "linkers"}):
        yield _make_option_variant(base_job, **options)
    families = inputs.get_families(sizes.get_input_counts("align")["usual"], sizes.SPECIES)
    aligned = Job("linkers", list_files(families / "proteomes"), {"alignments": families / "alignments.sto"})
    yield "`iter_align_variants`'s usual input with `--alignments`", aligned
    known = Job(
        "linkers", [inputs.data / "linkers/proteins.fasta.gz"], {"domains": inputs.data / "linkers/domains.tsv.gz"}
    )
    yield "human multidomain proteins with `--fit`", known.add_options(method="hmm", fit=True)
    yield "those with `--evaluate`", known.add_options(evaluate=True)
    yield "one protein of 35,000 residues", replace(base_job, inputs=list_files(inputs.get_long_protein(35_000)))


def iter_fold_library_variants(inputs: Inputs, base_job: Job) -> Variants:
    yield _make_option_variant(base_job, write_residues=True)
    yield "structures alone", Job("fold-library", base_job.inputs)


def iter_fold_variants(inputs: Inputs, base_job: Job) -> Variants:
    for method in get_args(FoldMethod)[1:]:
        yield _make_option_variant(base_job, method=method)
    yield _make_option_variant(base_job, method="hmap", hmap_form="123")
    yield "100 bare sequences", replace(base_job, inputs=list_files(inputs.get_proteins(100, 1)))
    yield "one of 5,000 residues", replace(base_job, inputs=list_files(inputs.get_long_protein(5_000)))


def iter_rocn_variants(inputs: Inputs, base_job: Job) -> Variants:
    for weighting in ("queries", "superfamilies"):
        yield _make_option_variant(base_job, weighting=weighting)
    yield _make_option_variant(base_job, n=100_000)
    yield "three levels", base_job.add_options(level=["family", "superfamily", "fold"])
    yield _make_gzip_variant(inputs, base_job)
    tied = inputs.get_search(3_000, 200, "tied")
    yield "all scores tied", Job("rocn", [tied / "hits.tsv"], {"truth": tied / "truth.tsv"})
    yield "two methods", replace(base_job, inputs=[*base_job.inputs, tied / "hits.tsv"])
    whole = inputs.get_search(11_211, 11_211, "short")
    yield "125 million pairs", Job("rocn", [whole / "hits.tsv"], {"truth": whole / "truth.tsv", "query_set": "all"})


VARIANTS = {
    "annotate": iter_annotate_variants,
    "assign": iter_assign_variants,
    "tree": iter_tree_variants,
    "flag": iter_flag_variants,
    "audit": iter_audit_variants,
    "search": iter_search_variants,
    "cluster": iter_cluster_variants,
    "consistency": iter_consistency_variants,
    "align": iter_align_variants,
    "orthologs": iter_orthologs_variants,
    "arcs": iter_arcs_variants,
    "linkers": iter_linkers_variants,
    "fold-library": iter_fold_library_variants,
    "fold": iter_fold_variants,
    "rocn": iter_rocn_variants,
}
