"""Options for known domains and for the reference against which clusters are scored."""

from dataclasses import dataclass
from pathlib import Path

import click

import domsieve
from domsieve.cli.options import EVALUE, FILE, add_files_option, combine_options
from domsieve.defaults import INTERPRO_ANALYSIS, RAW_DOMAIN_EVALUE
from domsieve.errors import InputError, validate_minimum
from domsieve.formats.inputs import Input

add_analysis_option = click.option(
    "--analysis",
    help=f"InterProScan's member database [default: {INTERPRO_ANALYSIS}], or a column of eggNOG-mapper's "
    "[default: its orthologous groups].",
)
add_domain_options = combine_options(
    add_files_option("domains", "Domain hits, in any format of `flag`.", "genome"),
    add_analysis_option,
    click.option(
        "--domain-evalue",
        type=EVALUE,
        help="Maximum E-value of a domain. Further copies on the same protein count up to an E-value of 1.  "
        f"[default: {RAW_DOMAIN_EVALUE} for the raw output of `assign`, HMMER or BLAST, else no limit]",
    ),
)

add_reference_options = combine_options(
    add_domain_options,
    click.option("--family-map", type=FILE, help="Table of model and family; merges domains, as into clans."),
    click.option("--families", type=FILE, help="Curated families (protein, family), in place of domains."),
)


@dataclass(frozen=True)
class DomainOptions:
    """The values of `add_domain_options`."""

    domains: list[Input]
    analysis: str | None
    domain_evalue: float | None

    def __post_init__(self) -> None:
        validate_minimum("domain_evalue", self.domain_evalue or 0, 0)


@dataclass(frozen=True)
class ReferenceOptions(DomainOptions):
    """The values of `add_reference_options`."""

    family_map: Path | None
    families: Path | None

    def read_reference(self) -> "domsieve.Assignments | domsieve.Clustering | None":
        if self.families and self.domains:
            raise InputError("Provide domains (--domains) or curated families (--families), not both.")
        if self.domains:
            from domsieve.formats.clusters import read_reference

            return read_reference(self.domains, self.family_map, self.analysis)
        return domsieve.read_clustering(self.families) if self.families else None
