"""`annotate_domains`, which chains the domain search, flagging and tabulation."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa

from domsieve import defaults
from domsieve.annotation.tables import Annotation, tabulate_domains
from domsieve.core.assignments import Assignments
from domsieve.core.families import FamilyInfo
from domsieve.core.notes import Notes
from domsieve.core.tree import Tree
from domsieve.errors import InputError
from domsieve.flagging.flags import flag_isolated
from domsieve.flagging.trust import TrustThresholds
from domsieve.formats.assignments.reader import read_assignments
from domsieve.formats.hmm import ProfileLibrary
from domsieve.formats.inputs import Input, Inputs, name_genomes
from domsieve.formats.text import PathLike
from domsieve.formats.tsv import write_table
from domsieve.genome_tree.building import GenomeTree, adopt_tree
from domsieve.search.collection import ASSIGNMENT_COUNT_ITEM, SearchSummary, iter_domain_hits
from domsieve.search.hmmsearch import describe_search

_HITS_FILE, _DECOYS_FILE = "assignments.tsv", "decoys.tsv"


def annotate_domains(
    proteomes: Inputs,
    profiles: ProfileLibrary,
    *,
    family_info: FamilyInfo | None = None,
    tree: Tree | Sequence[Tree] | None = None,
    skip_missing: bool = False,
    max_fdr: float = defaults.MAX_FDR,
    hits_directory: PathLike | None = None,
) -> Annotation:
    """Find the domains of proteomes: all that pass a gathering threshold, and weaker ones at a measured error rate.

    This is `iter_domain_hits` with decoys, then `flag_isolated` and `tabulate_domains`.

    Args:
        proteomes: Protein FASTA files, one per genome, as for `read_proteins`. One is enough.
        profiles: From `ProfileLibrary.read`.
        family_info: From `read_family_info`: Pfam's clans and nesting.
        tree: The tree of the genomes, as for `adopt_tree`. By default it is built from their domains.
        skip_missing: Accept genomes that are missing from `tree`. They are annotated, but have no gains or losses.
        max_fdr: The false discovery rate among the added domains, from 0 to 1.
        hits_directory: An existing directory in which to keep assignments.tsv and decoys.tsv, the raw hits.

    Returns:
        The tables of `domsieve annotate`.

    Raises:
        InputError: An input is invalid or does not match the others, or no profile has any hit.

    >>> profiles = ProfileLibrary.read("test-data/assign/profiles.hmm.gz")
    >>> annotate_domains("test-data/assign/oak.faa", profiles).architectures["architecture"].tolist()[:2]
    ['core_1', 'core_2']
    """
    files = name_genomes(proteomes)

    def fit_tree(hits: Assignments) -> GenomeTree | None:
        return adopt_tree(tree, hits, skip_missing=skip_missing) if tree and len(hits.genomes) > 1 else None

    # Apply the checks of the later steps now, because the search can take hours.
    TrustThresholds.from_options(None, max_fdr, has_decoys=True)
    fit_tree(Assignments.from_frame(pd.DataFrame({"genome": [file.name for file in files], "family": ""})))
    if family_info:
        Assignments.from_frame(pd.DataFrame({"genome": "", "family": profiles.families})).add_family_info(family_info)

    # The hits go through files, which keeps the search's memory constant and the result equal to that of `flag`.
    with TemporaryDirectory(prefix="domsieve-") as temporary_directory:
        directory = Path(hits_directory or temporary_directory)
        proteins, search_notes = _search_proteomes(files, profiles, directory)
        hits = read_assignments(directory / _HITS_FILE, family_info=family_info)
        decoys = read_assignments(directory / _DECOYS_FILE, family_info=family_info, are_decoys=True)
    flags = flag_isolated(hits, fit_tree(hits), decoys=replace(decoys, is_exhaustive=True), max_fdr=max_fdr)
    annotation = tabulate_domains(flags, family_info=family_info, profiles=profiles, proteins=proteins)
    return replace(annotation, notes=annotation.notes | search_notes)


def _search_proteomes(files: list[Input], profiles: ProfileLibrary, directory: Path) -> tuple[pa.Table, Notes]:
    """Write the hits and decoys to `directory`. Return the proteins without their sequences, and the summary."""
    summary, protein_tables = SearchSummary(), []
    for index, (proteins, hits) in enumerate(iter_domain_hits(files, profiles, decoys=True)):
        summary.add(proteins, hits)
        protein_tables.append(proteins.drop_sequences())
        assert hits.decoys is not None
        write_table(hits.assignments, directory / _HITS_FILE, append=index > 0)
        write_table(hits.decoys, directory / _DECOYS_FILE, append=index > 0)
    if not summary.notes[ASSIGNMENT_COUNT_ITEM]:
        raise InputError(
            f"None of the {len(profiles):,} profiles matches any protein. Check that `profiles` is correct."
        )
    settings = describe_search(profiles, defaults.ASSIGN_MAX_EVALUE, defaults.SEARCH_SPACE)
    return pa.concat_tables(protein_tables), summary.notes | settings
