"""Jobs as a notebook does them: from the files to the main DataFrame, with the library already loaded."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import domsieve as ds
from benchmarks.speed.job import Job
from benchmarks.speed.timing import Timing, measure_median


def _compute_flags(files):
    hits = ds.read_assignments(files)
    return ds.flag_isolated(hits, ds.build_tree(hits))


_CALLS = {
    "annotate": lambda files, profiles: ds.annotate_domains(files, ds.ProfileLibrary.read(profiles)),
    "assign": lambda files, profiles: ds.assign_domains(ds.read_proteins(files), ds.ProfileLibrary.read(profiles)),
    "tree": lambda files: ds.build_tree(ds.read_assignments(files)),
    "flag": lambda files: _compute_flags(files).trusted,
    "audit": lambda files: ds.audit_flags(_compute_flags(files)).tests,
    "search": lambda files, engine: ds.search_proteins(ds.read_proteins(files), engine=engine).to_frame(),
    "cluster": lambda files: ds.cluster_proteins(ds.read_hits(*files)).clusters,
    "consistency": lambda files, domains: ds.score_clusterings(
        {"clusters": ds.read_clustering(*files)}, ds.read_assignments(domains)
    ),
    "align": lambda files, clusters: ds.align_families(ds.read_proteins(files), ds.read_clustering(clusters)),
    "orthologs": lambda files: ds.orthologs_from_alignments(ds.read_alignments(files)).pairs,
    "arcs": lambda files: ds.score_columns(ds.read_alignments(files)).peaks,
    "linkers": lambda files: ds.predict_linkers(ds.read_proteins(files)).residues,
    "fold-library": lambda files, alignments, classes: ds.build_fold_library(
        ds.read_structures(files), ds.read_alignments(alignments, alphabet="protein"), ds.read_classification(classes)
    ),
    "fold": lambda files, library: ds.recognise_folds(ds.read_queries(files), ds.read_fold_library(library)).hits,
    "rocn": lambda files, truth: (
        ds.compare_methods({"one": ds.read_hits(*files)}, ds.read_classification(truth)).scores
    ),
}


def _time_job(job: Job) -> Timing:
    start = time.perf_counter()
    _CALLS[job.command](job.inputs, **job.options)
    return Timing(time.perf_counter() - start)


def _time_after_warmup(small: Job, job: Job) -> Timing:
    _time_job(small)
    return measure_median(lambda: _time_job(job))


def measure_in_notebook(small: Job, job: Job) -> Timing:
    """Time `job` in a new interpreter, after `small` has warmed it up."""
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(_time_after_warmup, small, job).result()
