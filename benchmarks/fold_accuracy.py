"""Fold recognition on HOMSTRAD, cross-validated by fold: ranking, E-values, alignments, and what each term adds.

    python -m benchmarks.fold_accuracy SCOP CACHE [--section NAME]...

SCOP and CACHE are as scripts/training/homstrad.py describes. It shares its searches with scripts/training/fold.py.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, partial
from itertools import pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

import domsieve
from domsieve import defaults
from domsieve.core.fold_library import FoldLibrary
from domsieve.core.residues import COIL, SequenceProfile
from domsieve.defaults import SEED
from domsieve.folds.calibration import TrainedParameters, compute_query_covariates, load_default_parameters
from domsieve.folds.features import INPUT_WIDTHS
from domsieve.folds.methods import METHODS, Method, QueryData, TemplateData
from domsieve.folds.neighbours import MIN_TM_SCORE, merge_profiles
from domsieve.folds.scorer import LibraryScorer
from domsieve.sequence.drift import remove_drifted_rows
from domsieve.sequence.profile_aligner import AlignerInput, TemplateLanes, align_profiles
from domsieve.sequence.profiles import make_sequence_profile
from domsieve.structures.prediction import predict_structure
from scripts.training.fold_gold import get_truth_path
from scripts.training.fold_network import TrainingOptions
from scripts.training.fold_validation import (
    CrossValidation,
    SearchResults,
    encode_without_query_family,
    train_parameters,
)
from scripts.training.homstrad import PART_COUNT, read_family_alignments

LEVELS = ("family", "superfamily", "fold")
CUTOFFS = (0.01, 0.1, 1, 10)
FALSE_POSITIVES = "false positives a query, at an E-value of"
LENGTH_EDGES = (0, 80, 300, np.inf)
UNTUNED_PARTS = (3, 4)
"""The statistic of `combined` and the form of the calibration were tuned on the others."""
SMALL_LIBRARY, QUERIES_PER_LIBRARY = 30, 20
FUSIONS_PER_PART, FUSED_DOMAINS = 20, 5
PAIRS_PER_LEVEL = 100
MAX_REFERENCE_DISTANCE = 5.0
TWILIGHT_IDENTITY = 0.3
SAMPLED_PARTS, TERM_STEPS, TERM_STATISTIC = (2, 3), 80, 0.5
ADDED_TERMS = {
    "profiles and their gaps": ("profile", "gaps"),
    "+ secondary structure": ("predicted secondary structure", "observed secondary structure"),
    "+ burial": ("predicted burial", "observed burial"),
    "+ local shapes": ("predicted shapes", "observed shapes"),
}


def print_table(title: str, columns: Iterable[object], rows: Mapping[str, Iterable[float]]) -> None:
    headings = [title, *map(str, columns)]
    print("\n| " + " | ".join(headings) + " |\n" + "| --- " * len(headings) + "|")
    for name, values in rows.items():
        print(f"| {name} | " + " | ".join(f"{value:.3f}" for value in values) + " |", flush=True)


@cache
def get_searches(validation: CrossValidation, name: str) -> SearchResults:
    return validation.run_searches(name)


def compute_evalues(
    validation: CrossValidation, name: str, *, is_single_sequence: bool = False
) -> dict[str, np.ndarray]:
    """Compute E-values by null model source. Each part is calibrated on pairs with neither protein in it."""
    searches, by_source = get_searches(validation, name), {}
    for source, statistics in searches.statistics.items():
        rates = np.empty_like(statistics)
        for part in range(PART_COUNT):
            in_part = validation.parts[searches.proteins] == part
            calibration = searches.fit_calibration(source, validation.parts != part)
            rates[in_part] = calibration.estimate_error_rates(statistics[in_part], searches.covariates[in_part])
        by_source[source] = len(validation.parts) * rates[searches.is_single_sequence == is_single_sequence]
    return by_source


def count_false_positives(evalues: np.ndarray, is_unrelated: np.ndarray) -> list[float]:
    return [((evalues <= cutoff) & is_unrelated).sum() / len(evalues) for cutoff in CUTOFFS]


def count_by_length(
    label: str, evalues: np.ndarray, is_unrelated: np.ndarray, lengths: np.ndarray
) -> dict[str, list[float]]:
    rows = {label: count_false_positives(evalues, is_unrelated)}
    for low, high in pairwise(LENGTH_EDGES):
        in_range = (low <= lengths) & (lengths < high)
        rows[f"{label}, {in_range.sum()} of {low} to under {high} residues"] = count_false_positives(
            evalues[in_range], is_unrelated[in_range]
        )
    return rows


def make_hit_table(validation: CrossValidation, column: str, values: np.ndarray, is_listed: np.ndarray) -> pd.DataFrame:
    queries, targets = np.array(validation.gold.library.names)[np.array(np.nonzero(is_listed))]
    return pd.DataFrame({"query": queries, "target": targets, column: values[is_listed]})


def read_hhsearch_hits(validation: CrossValidation) -> pd.DataFrame:
    table = pd.read_csv(validation.scop / "homstrad/hhsearch.tsv.gz", sep="\t", keep_default_na=False)
    return table[table[["query", "target"]].isin(validation.gold.library.names).all(axis=1)]


def print_rocn(
    title: str, validation: CrossValidation, tables: Mapping[str, pd.DataFrame], is_query: np.ndarray
) -> None:
    directory, methods = Path(click.get_current_context().with_resource(TemporaryDirectory())), {}
    for number, (name, table) in enumerate(tables.items()):
        domsieve.write_table(table, directory / f"{number}.tsv")
        methods[name] = domsieve.read_hits(directory / f"{number}.tsv")
    truth = domsieve.read_classification(get_truth_path(validation.scop))
    queries = np.array(validation.gold.library.names)[is_query].tolist()
    comparison = domsieve.compare_methods(methods.items(), truth, queries=queries, levels=LEVELS).scores
    scores = comparison.set_index(["method", "level"])
    cells = [(level, column) for column in ("first_fp_sensitivity", "roc") for level in LEVELS]
    rows = {name: [scores.loc[(name, level), column] for level, column in cells] for name in tables}
    print_table(title, [*LEVELS, *(f"ROC50, {level}" for level in LEVELS)], rows)


def report_ranking(validation: CrossValidation) -> None:
    tables = {"HHsearch": read_hhsearch_hits(validation)}
    for name in METHODS:
        evalues, *_ = compute_evalues(validation, name).values()
        tables[name] = make_hit_table(validation, "evalue", evalues, evalues <= defaults.FOLD_MAX_EVALUE)
    all_queries = np.ones(len(validation.parts), bool)
    print_rocn("all queries", validation, tables, all_queries)
    best = {name: tables[name] for name in ("HHsearch", "combined")}
    print_rocn("the untuned parts", validation, best, np.isin(validation.parts, UNTUNED_PARTS))
    part_by_name = dict(zip(validation.gold.library.names, validation.parts, strict=True))
    evalues, _ = compute_evalues(validation, "combined").values()
    best["combined"] = make_hit_table(validation, "evalue", evalues, evalues <= 150)  # as many as HHsearch lists
    unseen = {
        name: table[table["query"].map(part_by_name) == table["target"].map(part_by_name)]
        for name, table in best.items()
    }
    print_rocn("against the templates of the query's own part", validation, unseen, all_queries)


def report_evalues(validation: CrossValidation) -> None:
    hhsearch, library = read_hhsearch_hits(validation), validation.gold.library
    fold_by_name = dict(zip(library.names, validation.gold.groups[:, 0], strict=True))
    false = hhsearch.loc[hhsearch["query"].map(fold_by_name) != hhsearch["target"].map(fold_by_name), "evalue"]
    rows = {"HHsearch": [(false <= cutoff).sum() / len(library) for cutoff in CUTOFFS]}
    for name, is_single_sequence in product(METHODS, (False, True)):
        searches = get_searches(validation, name)
        queries = searches.proteins[searches.is_single_sequence == is_single_sequence]
        values, *_ = compute_evalues(validation, name, is_single_sequence=is_single_sequence).values()
        label = f"{name}, {'bare sequences' if is_single_sequence else 'alignments'}"
        rows |= count_by_length(label, values, validation.is_unrelated[queries], library.lengths[queries])
        if name == defaults.FOLD_METHOD:
            is_untuned = np.isin(validation.parts, UNTUNED_PARTS)
            rows |= count_by_length(
                f"{label}, untuned parts",
                values[is_untuned],
                validation.is_unrelated[is_untuned],
                library.lengths[is_untuned],
            )
    print_table(FALSE_POSITIVES, CUTOFFS, rows)


def search_library(
    validation: CrossValidation, part: int, library: FoldLibrary, queries: Iterable[QueryData]
) -> np.ndarray:
    """Compute the E-values of `combined`, with parameters and calibration that exclude `part`."""
    scorer = LibraryScorer(library, METHODS["combined"], validation.load_parameters(part), SEED)
    calibration = get_searches(validation, "combined").fit_calibration(
        scorer.null_model.source, validation.parts != part
    )
    rates = [
        calibration.estimate_error_rates(
            scorer.compute_significance(scorer.score_query(scorer.encode_query(query)))[1],
            compute_query_covariates(query.profile),
        )
        for query in queries
    ]
    return len(library) * np.array(rates)


def report_small_libraries(validation: CrossValidation) -> None:
    """Count false positives against small random libraries, which use decoys."""
    rng, count = np.random.default_rng(1), len(validation.parts)
    evalues, is_unrelated = np.empty((2, count, SMALL_LIBRARY)), np.empty((count, SMALL_LIBRARY), bool)
    for part in range(PART_COUNT):
        view, part_proteins = validation.get_view(part), rng.permutation(np.flatnonzero(validation.parts == part))
        for queries in np.array_split(part_proteins, len(part_proteins) // QUERIES_PER_LIBRARY):
            is_kept = rng.permutation(count) < SMALL_LIBRARY
            is_unrelated[queries] = validation.is_unrelated[queries][:, is_kept]
            for is_single_sequence, values in zip((False, True), evalues, strict=True):
                query_data = (view.make_query(protein, is_single_sequence=is_single_sequence) for protein in queries)
                values[queries] = search_library(validation, part, view.library.select_templates(is_kept), query_data)
    rows = {}
    for label, values in zip(("alignments", "bare sequences"), evalues, strict=True):
        rows |= count_by_length(
            f"{SMALL_LIBRARY} templates, {label}", values, is_unrelated, validation.gold.library.lengths
        )
    print_table(FALSE_POSITIVES, CUTOFFS, rows)


def report_fusions(validation: CrossValidation) -> None:
    """Count false positives of multi-domain queries, on which nothing was calibrated."""
    rng, evalues, is_unrelated, lengths = np.random.default_rng(1), [], [], []
    for part in range(PART_COUNT):
        view, part_proteins = validation.get_view(part), rng.permutation(np.flatnonzero(validation.parts == part))
        fused = part_proteins[: FUSIONS_PER_PART * FUSED_DOMAINS].reshape(FUSIONS_PER_PART, -1)
        profiles = [
            SequenceProfile.concatenate([view.make_query(protein).profile for protein in domains]) for domains in fused
        ]
        queries = (QueryData(profile, predict_structure(profile, view.predictors)) for profile in profiles)
        evalues += [*search_library(validation, part, view.library, queries)]
        is_unrelated += [*validation.is_unrelated[fused].all(axis=1)]
        lengths += map(len, profiles)
    label = f"{len(evalues)} fusions of {min(lengths):,} to {max(lengths):,} residues"
    print_table(FALSE_POSITIVES, CUTOFFS, {label: count_false_positives(np.array(evalues), np.array(is_unrelated))})


def report_sequences(validation: CrossValidation) -> None:
    """Compare the sensitivity of queries with and without their homologues."""
    tables = {"HHsearch, alignments": read_hhsearch_hits(validation)}
    for name, is_single_sequence in {"combined, alignments": False, "combined, bare sequences": True}.items():
        values = compute_evalues(validation, "combined", is_single_sequence=is_single_sequence)["templates"]
        tables[name] = make_hit_table(validation, "evalue", values, values <= defaults.FOLD_MAX_EVALUE)
    print_rocn("queries", validation, tables, np.isin(validation.parts, SAMPLED_PARTS))


def align_best_pass(method: Method, queries: list[AlignerInput], templates: list[AlignerInput]) -> np.ndarray:
    passes = zip(queries, templates, strict=True)
    return align_profiles(
        *max(
            passes, key=lambda inputs: TemplateLanes.from_templates(inputs[1:]).score_query(inputs[0], method.mode)[0]
        ),
        method.mode,
    )


def report_alignments(validation: CrossValidation) -> None:
    """Compare profile alignments with superpositions, and sequence-structure alignments with HOMSTRAD's."""
    gold, rng = validation.gold, np.random.default_rng(1)
    library, results = gold.library, defaultdict(lambda: defaultdict(list))

    def record(name: str, kind: str, aligned: np.ndarray, reference: np.ndarray, template: int) -> None:
        is_core = library.observed[library.get_rows(template)].secondary != COIL
        results[name][kind].append(domsieve.alignment_accuracy(aligned, reference, is_core)[:2])

    by_level = defaultdict(list)
    for (query, template), reference in gold.references.items():
        if reference.tm_score >= MIN_TM_SCORE:
            by_level[LEVELS[(gold.groups[query] != gold.groups[template]).sum()]].append((query, template))
    for level in LEVELS:
        for query, template in rng.permutation(by_level[level])[:PAIRS_PER_LEVEL].tolist():
            part, (pairs, distances, _) = validation.parts[query], gold.references[query, template]
            view, parameters, close = (
                validation.get_view(part),
                validation.load_parameters(part),
                pairs[distances < MAX_REFERENCE_DISTANCE],
            )
            for name, method in METHODS.items():
                templates = encode_without_query_family(view, method, parameters, query, template)
                aligned = align_best_pass(method, method.encode_query(view.make_query(query), parameters), templates)
                record(name, level, aligned, close, template)

    for template, relatives in enumerate(gold.relatives):
        relative, part = min(relatives, key=lambda item: item.identity), validation.parts[template]
        if relative.identity < TWILIGHT_IDENTITY:
            view, parameters = validation.get_view(part), validation.load_parameters(part)
            profile = make_sequence_profile(relative.sequence)
            query = QueryData(profile, predict_structure(profile, view.predictors))
            # The family's alignment holds the answer, so the template has neither homologues nor neighbours.
            single, observed = (
                view.make_query(template, is_single_sequence=True),
                library.observed[library.get_rows(template)],
            )
            alone = FoldLibrary(("",), np.array([0, len(observed)]), single.profile, observed, single.predicted, ("",))
            template_data = TemplateData(*single, observed, partial(merge_profiles, alone))
            for name, method in METHODS.items():
                aligned = align_best_pass(
                    method, method.encode_query(query, parameters), method.encode_template(template_data, parameters)
                )
                record(name, "sequence", aligned, relative.pairs, template)

    kinds = results["combined"]
    columns = [f"{kind} ({len(kinds[kind])}), {measure}" for kind in kinds for measure in ("full", "core")]
    print_table(
        "pairs",
        columns,
        {
            name: np.concatenate([np.nanmean(item, axis=0) for item in by_kind.values()])
            for name, by_kind in results.items()
        },
    )


def report_terms(validation: CrossValidation) -> None:
    """Retrain the network on growing sets of inputs, and compare their sensitivity."""
    assert {term for added in ADDED_TERMS.values() for term in added} == INPUT_WIDTHS.keys()
    is_query = np.isin(validation.parts, SAMPLED_PARTS) & ((~validation.is_unrelated).sum(axis=1) > 1)
    tables, used = {"HHsearch": read_hhsearch_hits(validation)}, []
    for label, added in ADDED_TERMS.items():
        used += added
        statistics = np.full(validation.is_unrelated.shape, -np.inf)
        for part in SAMPLED_PARTS:
            view = validation.get_view(part)
            if not (path := validation.get_cache_path(f"terms_{len(used)}_without_{part}.npz")).exists():
                train_parameters(view, TrainingOptions(steps=TERM_STEPS), used).save(path)
            scorer = LibraryScorer(view.library, METHODS["combined"], TrainedParameters.load(path), SEED)
            for query in np.flatnonzero(is_query & (validation.parts == part)):
                _, statistics[query] = scorer.compute_significance(
                    scorer.score_query(scorer.encode_query(view.make_query(query)))
                )
        tables[label] = make_hit_table(validation, "score", statistics, statistics > TERM_STATISTIC)
    print_rocn("inputs", validation, tables, is_query)


def report_drift(validation: CrossValidation) -> None:
    """Compare the sensitivity of the alignments that the drift filter changes, with the default parameters."""
    gold = validation.gold
    scorer = LibraryScorer(gold.library, METHODS["combined"], load_default_parameters(), SEED)

    def compute_sensitivity(protein: int, alignment: domsieve.Alignment) -> float:
        profile = domsieve.alignment_profile(alignment)
        inputs = scorer.encode_query(QueryData(profile, predict_structure(profile)))
        _, statistics = scorer.compute_significance(scorer.score_query(inputs))
        is_partner = (gold.groups[:, 1:] == gold.groups[protein, 1:]).sum(axis=1) == 1
        partners = statistics[is_partner]
        return (partners > statistics[validation.is_unrelated[protein]].max()).mean() if len(partners) else np.nan

    rows = {}
    for alignment in read_family_alignments(validation.scop, validation.cache):
        if alignment.name in gold.library.names and (anchored := remove_drifted_rows(alignment)) is not alignment:
            protein = gold.library.names.index(alignment.name)
            sensitivities = (compute_sensitivity(protein, version) for version in (alignment, anchored))
            rows[alignment.name] = [1 - anchored.depth / alignment.depth, *sensitivities]
    print_table(f"{len(rows)} alignments", ["removed", "superfamily, before", "superfamily, after"], rows)


SECTIONS = {
    "ranking": report_ranking,
    "evalues": report_evalues,
    "small_libraries": report_small_libraries,
    "fusions": report_fusions,
    "sequences": report_sequences,
    "alignments": report_alignments,
    "terms": report_terms,
    "drift": report_drift,
}


@click.command(help=__doc__)
@click.argument("scop", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
@click.option("--section", "sections", type=click.Choice(list(SECTIONS)), multiple=True, default=list(SECTIONS))
def main(scop: Path, cache: Path, sections: tuple[str, ...]) -> None:
    validation = CrossValidation(scop, cache)
    for section in sections:
        SECTIONS[section](validation)


if __name__ == "__main__":
    main()
