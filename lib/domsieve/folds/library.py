"""Building a fold library, and tabulating its templates, superpositions and residues."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve import defaults
from domsieve.core.alignment import Alignment, Alignments
from domsieve.core.classification import RANKS, Classification
from domsieve.core.fold_library import FoldLibrary
from domsieve.core.notes import Notes
from domsieve.core.residues import (
    AMINO_ACIDS,
    DSSP_STATES,
    HELIX,
    SECONDARY_STATES,
    STRAND,
    ObservedStates,
    PredictedStates,
    SequenceProfile,
)
from domsieve.core.structure import Structure, Structures
from domsieve.errors import (
    InputError,
    format_counted_list,
    format_list,
    validate_choice,
    validate_minimum,
    validate_no_problems,
)
from domsieve.folds.neighbours import MIN_TM_SCORE, select_neighbour_pairs, superpose_templates
from domsieve.folds.templates import MIN_IDENTITY, Template, build_matched_profile, find_closest_row, plan_templates
from domsieve.sequence.profiles import make_sequence_profile
from domsieve.structures.observation import observe_structure
from domsieve.structures.prediction import predict_structure
from domsieve.util.parallel import map_in_processes
from domsieve.util.typing import Float64Array

_MIN_TEMPLATES_PER_PROCESS = 100


class _TemplateStates(NamedTuple):
    profile: SequenceProfile
    observed: ObservedStates
    predicted: PredictedStates
    remarks: list[str]


def build_fold_library(
    structures: Structures | Iterable[Structure],
    alignments: Alignments | Iterable[Alignment] = (),
    classes: Classification | None = None,
    *,
    class_names: Mapping[str, str] | None = None,
    chains: defaults.Chains = defaults.CHAINS,
    min_plddt: float = defaults.MIN_PLDDT,
    neighbours: int = defaults.TEMPLATE_NEIGHBOURS,
    skip_bad: bool = False,
) -> FoldLibrary:
    """Compute each structure's profile and residue states, and superpose the members of each superfamily.

    Args:
        structures: From `read_structures`.
        alignments: Family alignments, each named after a structure and containing its sequence in any row.
        classes: SCOP, CATH or ECOD classes, or flat labels, by structure name.
        class_names: The names of folds and superfamilies by dotted code, from `read_class_names`.
        chains: How to treat a file with several chains. ``auto`` joins them only if its alignment, or else its class,
            covers them all; otherwise each distinct chain is a template.
        min_plddt: Residues of a predicted model below this pLDDT (0 to 100) contribute only their profile.
        neighbours: The number of superfamily members with which each template is superposed.
        skip_bad: List unusable structures under `skip_reasons` instead of raising an error.

    Returns:
        The library, with its templates sorted by name.

    Raises:
        InputError: If a parameter is out of range, or a structure lacks its main chain or is not in its alignment.
    """
    validate_choice("chains", chains, get_args(defaults.Chains))
    validate_minimum("neighbours", neighbours, 0)
    if not 0 <= min_plddt <= 100:
        raise InputError(f"`min_plddt` must be between 0 and 100; got {min_plddt:g}.")
    if classes and classes.scheme == "pairs":
        raise InputError(
            "The classes are a list of related pairs. Provide each structure's name and its class instead."
        )
    labels = dict(zip(classes.names, classes.classes, strict=True)) if classes else {}
    families = alignments if isinstance(alignments, Alignments) else Alignments(list(alignments))
    loaders = {family.name: partial(families.__getitem__, index) for index, family in enumerate(families)}
    templates, planning_notes = plan_templates(list(structures), loaders, labels, chains)
    if not templates:
        raise InputError("There is no structure. Provide one or more.")

    tasks = (
        (template.structure, loaders[template.alignment]() if template.alignment else None, min_plddt)
        for template in templates
    )
    outcomes = map_in_processes(
        _compute_template_states, tasks, "Describing", len(templates), _MIN_TEMPLATES_PER_PROCESS
    )
    by_template = dict(zip(templates, outcomes, strict=True))
    states_by_template = {
        template: outcome for template, outcome in by_template.items() if not isinstance(outcome, str)
    }
    failures = [
        (template.structure.name, problem) for template, problem in by_template.items() if isinstance(problem, str)
    ]
    validate_no_problems("structures", [problem for _, problem in failures], len(states_by_template), skip_bad)
    library = FoldLibrary(
        names=tuple(template.structure.name for template in states_by_template),
        offsets=np.cumsum([0, *(len(template.structure) for template in states_by_template)]),
        profile=SequenceProfile.concatenate([states.profile for states in states_by_template.values()]),
        observed=ObservedStates.concatenate([states.observed for states in states_by_template.values()]),
        predicted=PredictedStates.concatenate([states.predicted for states in states_by_template.values()]),
        classes=tuple(template.label for template in states_by_template),
        scheme=classes.scheme if classes else "labels",
        residue_ids=np.concatenate([_label_residues(template.structure) for template in states_by_template]),
    )
    if class_names:
        library = replace(library, class_names=_select_class_names(library, class_names))
    library = superpose_templates(library, select_neighbour_pairs(library, neighbours))

    sources = [source for source in (structures, families) if isinstance(source, Structures | Alignments)]
    skip_reasons = sorted([*failures, *(reason for source in sources for reason in source.skip_reasons)])
    notes = _summarise_library(library, states_by_template) | planning_notes
    for source in [*sources, *([classes] if classes else [])]:
        notes |= source.notes
    if skip_reasons:
        notes["bad inputs, left out (see skipped.tsv)"] = format_counted_list([name for name, _ in skip_reasons])
    return replace(
        library, notes=notes | {"least pLDDT": min_plddt, "neighbours": neighbours}, skip_reasons=skip_reasons
    )


def template_table(library: FoldLibrary) -> pd.DataFrame:
    """Tabulate a library's templates.

    Args:
        library: From `build_fold_library` or `read_fold_library`.

    Returns:
        One row per template. The helix, strand and buried fractions are of its reliable residues.
    """
    observed, pairs = library.observed, library.superpositions

    def average(values: NDArray[np.generic], only_reliable: bool = False) -> Float64Array:
        masked = pd.Series(values, dtype=float).where(observed.reliable | (not only_reliable))
        return np.asarray(masked.groupby(library.template_index).mean().round(3))

    merged = pairs[pairs.tm_scores >= MIN_TM_SCORE]
    return pd.DataFrame(
        {
            "template": library.names,
            "class": library.classes,
            "length": library.lengths,
            "depth": average(library.profile.depth),
            "reliable": average(observed.reliable),
            "plddt": average(observed.plddt),
            "helix": average(observed.secondary == HELIX, only_reliable=True),
            "strand": average(observed.secondary == STRAND, only_reliable=True),
            "buried": average(observed.buried, only_reliable=True),
            "neighbours": np.bincount(np.append(merged.first, merged.second), minlength=len(library)),
        }
    ).join(pd.DataFrame(map(library.get_class_names, range(len(library)))))


def superposition_table(library: FoldLibrary) -> pd.DataFrame:
    """Tabulate a library's superpositions.

    Args:
        library: From `build_fold_library` or `read_fold_library`.

    Returns:
        One row per superposed pair of templates, with the RMSD in angstroms.
    """
    pairs, names = library.superpositions, np.array(library.names, object)
    return pd.DataFrame(
        {
            "template_a": pd.array(names[pairs.first], "str"),
            "template_b": pd.array(names[pairs.second], "str"),
            "tm_score": pairs.tm_scores.astype(float).round(3),
            "rmsd": pairs.rmsd.astype(float).round(2),
            "aligned": pairs.lengths,
            "merged": pairs.tm_scores >= MIN_TM_SCORE,
        }
    )


def residue_table(library: FoldLibrary) -> pd.DataFrame:
    """Tabulate a library's residues.

    Args:
        library: From `build_fold_library` or `read_fold_library`.

    Returns:
        One row per residue. Observed states are missing where the residue is unreliable.
    """
    observed, predicted = library.observed, library.predicted
    observed_columns = pd.DataFrame(
        {
            "dssp": _decode_letters(observed.dssp, DSSP_STATES),
            "secondary": _decode_letters(observed.secondary, SECONDARY_STATES),
            "accessibility": observed.accessibility.astype(float).round(3),
            "environment": pd.array(observed.environments, "Int64"),
        }
    )
    return pd.DataFrame(
        {
            "template": pd.Categorical.from_codes(library.template_index, pd.Index(library.names)),
            "position": np.arange(len(observed)) - library.offsets[library.template_index] + 1,
            "residue": _decode_letters(library.profile.residues, AMINO_ACIDS),
            "depth": library.profile.depth.astype(float).round(2),
            **dict(observed_columns.where(pd.Series(observed.reliable), axis=0).items()),
            "plddt": observed.plddt.astype(float).round(2),
            "predicted_secondary": _decode_letters(predicted.secondary.argmax(axis=1), SECONDARY_STATES),
            "predicted_buried": predicted.buried.astype(float).round(3),
            "residue_id": np.concatenate([library.get_residue_ids(template) for template in range(len(library))]),
        }
    )


def _compute_template_states(
    structure: Structure, alignment: Alignment | None, min_plddt: float
) -> _TemplateStates | str:
    """Return the template's residue arrays, or the error message if it is unusable."""
    if not defaults.MIN_TEMPLATE_LENGTH <= len(structure) <= defaults.MAX_TEMPLATE_LENGTH:
        return (
            f"{structure.name}: it has {len(structure):,} residues. Provide a domain or chain of "
            f"{defaults.MIN_TEMPLATE_LENGTH} to {defaults.MAX_TEMPLATE_LENGTH:,}."
        )
    try:
        profile, remarks = _build_profile(structure, alignment)
        observed = observe_structure(structure, min_plddt=min_plddt)
    except InputError as error:
        return str(error)
    if not np.isnan(structure.plddt).all():
        remarks.append("predicted models")
    if observed.reliable.mean() < 0.5:
        remarks.append("pLDDT too low in most residues, which lend only their profile")
    return _TemplateStates(
        profile.round_to_half_precision(), observed, predict_structure(profile).round_to_half_precision(), remarks
    )


def _label_residues(structure: Structure) -> NDArray[np.str_]:
    """Return the residue numbers, prefixed as in ``A:52`` if the structure has several chains."""
    if (structure.chains == structure.chains[0]).all():
        return structure.residue_ids
    return np.strings.add(np.strings.add(structure.chains, ":"), structure.residue_ids)


def _select_class_names(library: FoldLibrary, class_names: Mapping[str, str]) -> dict[str, str]:
    """Keep the names of the library's folds and superfamilies."""
    codes = {library.get_class_code(template, rank) for template in range(len(library)) for rank in RANKS[:2]}
    if not (named_codes := codes & class_names.keys()):
        raise InputError(
            f"`class_names` names none of the structures' classes; its codes are {format_list(class_names, 3)}. "
            "Provide `classes` from the same classification."
        )
    return {code: class_names[code] for code in sorted(named_codes)}


def _build_profile(structure: Structure, alignment: Alignment | None) -> tuple[SequenceProfile, list[str]]:
    if alignment is None:
        return make_sequence_profile(structure.sequence), []
    match = find_closest_row(structure.sequence, alignment)
    if not match.is_same_protein:
        raise InputError(
            f"{structure.name}: its sequence is not in the alignment {alignment.name}. The closest row, "
            f"{alignment.identifiers[match.row]}, shares {match.identical:,} of its {len(structure):,} residues, and "
            f"{MIN_IDENTITY:.0%} are needed. Check the names, or add the structure's sequence to the alignment."
        )
    remarks = ["alignment's row differs by a few mutations"] if match.identical < len(match.in_row) else []
    if len(match.in_row) < len(structure):
        remarks.append("alignment lacks some of the structure's residues")
    return build_matched_profile(structure.sequence, alignment, match), remarks


def _summarise_library(library: FoldLibrary, states_by_template: dict[Template, _TemplateStates]) -> Notes:
    notes: Notes = {
        "templates": len(library),
        "residues": len(library.profile),
        "residues with missing main-chain atoms or a low pLDDT": int((~library.observed.reliable).sum()),
        "templates with an alignment": sum(template.alignment is not None for template in states_by_template),
        "templates with a class": sum(map(bool, library.classes)),
        "superposed pairs": len(library.superpositions),
    }
    for remark in sorted({remark for states in states_by_template.values() for remark in states.remarks}):
        notes[remark] = format_counted_list(
            [template.structure.name for template, states in states_by_template.items() if remark in states.remarks]
        )
    return notes


def _decode_letters(codes: NDArray[np.integer], alphabet: str) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, pd.Index(list(alphabet)))
