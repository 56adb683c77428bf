"""Reading of assignment files into one `Assignments`, with consistency checks across the files."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pyarrow as pa

from domsieve import defaults
from domsieve.core.assignments import SCHEMA, Assignments
from domsieve.core.families import FamilyInfo
from domsieve.core.notes import Notes
from domsieve.errors import InputError, format_list, validate_choice, validate_minimum, warn
from domsieve.formats.assignments import plain, superfamily
from domsieve.formats.assignments.detect import parse_file
from domsieve.formats.assignments.identifiers import (
    add_genes,
    add_genomes,
    apply_family_map,
    normalise_family,
)
from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions
from domsieve.formats.hits.reports import MISSING_FOOTER_WARNING, TRUNCATION_REMEDY
from domsieve.formats.inputs import Input, Inputs, name_genomes
from domsieve.formats.text import PathLike
from domsieve.matching.names import unify_spellings
from domsieve.util.parallel import map_in_threads, track_progress

_MIN_FAMILIES_TO_COMPARE = 10
# File names that every run of a pipeline has. Parts of one table may not share such a genome.
_GENERIC_GENOME = re.compile(r"(?i)proteins?|proteome|pep|genes|cds|translated_cds|genom(e|ic)|contigs|assembly|input")


def read_assignments(
    inputs: Inputs,
    *,
    format: defaults.AssignmentFormat = defaults.ASSIGNMENT_FORMAT,
    analysis: str | None = None,
    inclusion_evalue: float = defaults.INCLUSION_EVALUE,
    family_map: PathLike | None = None,
    genes: Sequence[PathLike] = (),
    protein_genomes: PathLike | None = None,
    family_info: FamilyInfo | None = None,
    are_decoys: bool = False,
    needs_families: bool = True,
) -> Assignments:
    """Read domain hits, or matrices of families by genomes.

    Args:
        inputs: A path, several paths, or a mapping of names to paths. A file that names no genomes is one
            genome, called by its name in the mapping or by the file's name less extensions.
        format: The files' format; by default it is detected for each file.
        analysis: InterProScan's member database (Pfam by default), or the column of eggNOG-mapper's
            annotations to read in place of its orthologous groups.
        inclusion_evalue: The inclusion threshold that PSI-BLAST was run with.
        family_map: A table of model and family, which merges models.
        genes: Tables of protein and gene, or Ensembl FASTA files. Isoforms of a gene are one copy.
        protein_genomes: A table of protein and genome, for hits on many genomes in one file.
        family_info: From `read_family_info`: Pfam's clans, nesting and gathering thresholds.
        are_decoys: The hits are on reversed proteins. Being few and random, they need not share families with
            each other, be in the family map or the gene tables, or exist at all.
        needs_families: Switch it off where only positions matter: SUPERFAMILY's models then need no map.

    Returns:
        The hits of all files.

    Raises:
        InputError: A file cannot be read, or holds something else.
    """
    validate_choice("format", format, get_args(defaults.AssignmentFormat))
    validate_minimum("inclusion_evalue", inclusion_evalue, 0)
    files = sorted(name_genomes(inputs), key=lambda file: (file.name, file.path))
    if not files:
        raise InputError("There is no input. Provide files of domain hits, or a matrix of families by genomes.")
    options = ParseOptions(format, analysis, inclusion_evalue)
    results = map_in_threads(lambda file: parse_file(file.read(), options), files)
    contents = list(track_progress(results, "Reading files", len(files)))
    _validate_complete(files, contents)
    notes = _make_reading_notes(files, contents)

    if not any(content.row_count for content in contents):
        if are_decoys:
            return replace(Assignments.from_arrow(SCHEMA.empty_table()), notes=notes)
        raise InputError(
            f"There are no hits in {format_list(file.label for file in files)}. {contents[0].empty_remedy}"
        )
    rows, genomes = _concatenate_files(files, contents)
    if protein_genomes:
        rows, genomes = add_genomes(rows, protein_genomes, notes)
    if genes:
        rows = add_genes(rows, genes, notes, may_differ=are_decoys)
    names = _collect_family_names(rows)
    assignments = Assignments.from_arrow(rows.drop_columns(["name"] if "name" in rows.column_names else []), genomes)

    families = [normalise_family(family) for family in assignments.families]
    if family_map:
        families = apply_family_map(families, names, family_map, notes, may_differ=are_decoys)
    elif any(content.format == superfamily.FORMAT_NAME for content in contents):
        notes |= superfamily.check_unmapped_models(needs_families)
    if len(files) > 1 and not protein_genomes:
        _validate_distinct_genomes(files, contents)
        if not are_decoys:
            _validate_not_per_profile(files, contents)
            _validate_shared_families(files, contents, dict(zip(assignments.families, families, strict=True)))
    assignments = replace(assignments.rename_families(families), family_names=names)
    assignments = _unify_names(assignments, contents)
    return replace(
        assignments.add_family_info(family_info, may_differ=are_decoys) if family_info else assignments,
        weak_evalue=max(content.weak_evalue for content in contents if content.blocks),
        is_unfiltered=any(content.is_unfiltered for content in contents),
        notes=notes,
    )


def _validate_distinct_genomes(files: Sequence[Input], contents: Sequence[ParsedFile]) -> None:
    """Reject a genome that several files contain, unless they are parts of one table or matrix."""
    files_by_genome = defaultdict(list)
    for index, names in enumerate(_list_genomes(files, contents)):
        for name in names:
            files_by_genome[name].append(index)
    genome_by_files = {tuple(indices): name for name, indices in sorted(files_by_genome.items(), reverse=True)}
    for indices, name in genome_by_files.items():
        if len(indices) == 1:
            continue
        parts = [contents[index] for index in indices]
        is_one_table = all(part.may_be_part for part in parts) and not _GENERIC_GENOME.fullmatch(name)
        is_one_matrix = all(part.is_matrix for part in parts) and _have_disjoint_families(parts)
        is_repeated = len({files[index].path.resolve() for index in indices}) < len(indices)
        if is_repeated or not (is_one_table or is_one_matrix):
            raise InputError(
                f"{format_list(files[index].label for index in indices)} would all be the genome {name!r}. "
                "Name each genome distinctly, or join the files if they are parts of one."
            )


def _validate_not_per_profile(files: Sequence[Input], contents: Sequence[ParsedFile]) -> None:
    """Reject searches of one proteome with different profiles, because each profile would become a genome."""
    searches = defaultdict(list)
    for file, content in zip(files, contents, strict=True):
        if content.row_count and not content.get_labels("genome"):
            searches[content.sequence_file].append((file, content))
    for sequence_file, group in searches.items():
        parts = [content for _, content in group]
        is_suspect = sequence_file or all(len(part.get_labels("family")) == 1 for part in parts)
        if len(parts) > 1 and is_suspect and _have_disjoint_families(parts):
            raise InputError(
                f"{format_list((file.label for file, _ in group), 3)} look like one search for each profile, but each "
                "file would be a genome. Provide a table of protein and genome (`protein_genomes`), or join the "
                "files of each genome."
            )


def _have_disjoint_families(contents: Sequence[ParsedFile]) -> bool:
    families = [content.get_labels("family") for content in contents]
    return sum(map(len, families)) == len(set().union(*families))


def _validate_shared_families(
    files: Sequence[Input], contents: Sequence[ParsedFile], family_of: Mapping[str, str]
) -> None:
    """Reject a file that shares no family with any other file."""
    genomes = _list_genomes(files, contents)
    file_count_by_genome = Counter(name for names in genomes for name in names)
    families = [{family_of[model] for model in content.get_labels("family")} for content in contents]
    file_count_by_family = Counter(family for file_families in families for family in file_families)
    for file, names, file_families in zip(files, genomes, families, strict=True):
        is_whole = all(file_count_by_genome[name] == 1 for name in names)
        is_disjoint = all(file_count_by_family[family] == 1 for family in file_families) and len(
            file_count_by_family
        ) > len(file_families)
        if is_whole and is_disjoint and len(file_families) >= _MIN_FAMILIES_TO_COMPARE:
            raise InputError(
                f"{file.label}: no other file has any of its {len(file_families):,} families. "
                f"It has {format_list(sorted(file_families), 3)}; "
                f"the others have {format_list(sorted(file_count_by_family.keys() - file_families), 3)}. "
                "Search every genome with the same profiles, or translate the identifiers (`family_map`)."
            )


def _validate_complete(files: Sequence[Input], contents: Sequence[ParsedFile]) -> None:
    """Reject a table that lacks its footer if others have one: its genome would appear to have lost families."""
    truncated = [file.label for file, content in zip(files, contents, strict=True) if content.is_finished is False]
    if truncated and any(content.is_finished for content in contents):
        raise InputError(
            f"{format_list(truncated)}: truncated, without the footer of the other tables. {TRUNCATION_REMEDY}"
        )


def _list_genomes(files: Sequence[Input], contents: Sequence[ParsedFile]) -> list[set[str]]:
    return [content.get_labels("genome") or {file.name} for file, content in zip(files, contents, strict=True)]


def _concatenate_files(files: list[Input], contents: list[ParsedFile]) -> tuple[pa.Table, list[str]]:
    """Return all rows with a `genome` column, and the genomes that are named after files."""
    blocks: list[pa.Table] = []
    genomes = []
    for file, content in zip(files, contents, strict=True):
        if content.blocks and "genome" in content.blocks[0].column_names:
            blocks += content.blocks
            if not content.row_count:  # what `assign` writes for a genome without hits
                genomes.append(file.name)
            continue
        genomes.append(file.name)
        for block in content.blocks:
            genome = pa.DictionaryArray.from_arrays(np.zeros(len(block), np.int32), [file.name])
            blocks.append(block.append_column("genome", genome))
    return pa.concat_tables(blocks, promote_options="default"), genomes


def _collect_family_names(rows: pa.Table) -> dict[str, str]:
    if "name" not in rows.column_names:
        return {}
    pairs = rows.select(["family", "name"]).unify_dictionaries().group_by(["family", "name"]).aggregate([])
    labelled = zip(pairs["family"].to_pylist(), pairs["name"].to_pylist(), strict=True)
    return dict(
        sorted((normalise_family(family), name) for family, name in labelled if name not in (None, "", "-", family))
    )


def _unify_names(assignments: Assignments, contents: Sequence[ParsedFile]) -> Assignments:
    """Merge or report spelling variants. Families may differ in case alone, as gene symbols do."""
    if not any(content.format == plain.FORMAT_NAME for content in contents):
        # Each genome has its own file or column, which makes a variant deliberate as a rule.
        unify_spellings(assignments.genomes, "The genomes", may_be_distinct=True)
        return assignments
    genomes = unify_spellings(assignments.genomes, "The genomes")
    if tuple(genomes) != assignments.genomes:
        assignments = assignments.rename_genomes(genomes)
    return assignments.rename_families(unify_spellings(assignments.families, "The families", may_be_distinct=True))


def _make_reading_notes(files: list[Input], contents: list[ParsedFile]) -> Notes:
    formats = Counter(content.format for content in contents)
    notes: Notes = {"input files": ", ".join(f"{count:,} of {name}" for name, count in sorted(formats.items()))}
    if search_spaces := sorted({content.search_space or 0 for content in contents} - {0, defaults.SEARCH_SPACE}):
        item = f"E-values converted to a search space (Z) of {defaults.SEARCH_SPACE:,} from"
        notes[item] = format_list(f"{search_space:,.0f}" for search_space in search_spaces)
    skip_reasons = sum((Counter(content.skip_reasons) for content in contents), Counter[str]())
    notes |= {f"rows left out: {reason}": count for reason, count in sorted(skip_reasons.items())}
    if truncated := [file.name for file, content in zip(files, contents, strict=True) if content.is_finished is False]:
        warn(f"{MISSING_FOOTER_WARNING}: {format_list(truncated)}.")
    if unused := sorted({column for content in contents for column in content.unused_columns}):
        notes["columns not read"] = format_list(unused, 20)
    return notes
