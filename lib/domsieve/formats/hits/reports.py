"""Text that search programs write besides table rows: reports and footers. HHsearch reports become tables."""

import re
from dataclasses import dataclass, replace

from domsieve.formats.table import Table
from domsieve.formats.text import Text

_REPORT = re.compile(rb"\s*(# (hmmscan|hmmsearch|phmmer|jackhmmer) ::|[A-Z]*BLAST[PNX]? \d+\.\d)")
_PFAM_TABLE = re.compile(rb"\s*# Sequence scores\s+# ---")


MISSING_FOOTER_WARNING = "HMMER tables lack their last line, perhaps because the search was stopped"
TRUNCATION_REMEDY = (
    "Search again, or copy the file again. If you shortened it on purpose, remove its first comment lines too."
)

# The results that are no input to any command, each with headings that identify it.
_RESULT_HEADINGS = {
    "summary.tsv": "item value",
    "families.tsv of `domsieve flag`": "family gains losses",
    "genomes.tsv of `domsieve flag`": "genome families flagged",
    "missing.tsv of `domsieve flag`": "genome family relatives",
    "saturation.tsv of `domsieve audit`": "family potentialleafgains",
    "families.tsv of `domsieve cluster`": "cluster size representative",
    "suspects.tsv of `domsieve cluster`": "protein suspect familylength",
    "false_positives.tsv of `domsieve rocn`": "method rank queryclass",
}
_END_BYTES = 4000


_HHR_HEADER = b"query\ttarget\tevalue\tscore\n"

# The list of hits has fixed widths: a rank, 30 letters of the title, then Prob, E-value, P-value and Score.
_HHR_LINES = re.compile(
    r"^Query +(?P<query>\S+).*\nMatch_columns"
    r"|^ *\d+ (?=(?P<target>\S{1,30})).{30} +[\d.]+ +(?P<evalue>\S+) +\S+ +(?P<score>\S+) .*\(\d+\) *$"
    r"|^No (?P<rank>\d+) *\n>(?P<whole>\S+)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class _Markers:
    opening: bytes
    """A pattern."""
    closing: bytes
    is_always_closed: bool = True


_PROGRAMS = {
    # NCBI's web site writes no last line, and has an RID between the query and the database.
    "BLAST+": _Markers(rb"# \w*BLAST\w* [\d.]+\+\n(# Iteration.*\n)?# Query.*\n# Database", b"# BLAST processed"),
    "eggNOG-mapper": _Markers(rb"## emapper-", b"queries scanned"),
    # HMMER 3.0 and pyhmmer write the header alone.
    "HMMER": _Markers(rb"#\s+target\sname", b"# [ok]", is_always_closed=False),
}


def validate_not_report(text: Text) -> None:
    if _REPORT.match(text.data):
        raise text.make_error(
            "this is a search's report, not its table. Provide HMMER's --domtblout or --tblout, or BLAST's -outfmt 6."
        )
    if _PFAM_TABLE.match(text.data):
        raise text.make_error(
            "this is HMMER's --pfamtblout, which does not name its queries. "
            "Provide its --domtblout, which Galaxy calls 'per-domain hits'."
        )


def validate_not_result(table: Table) -> None:
    """Reject domsieve's own reports, whose headings could pass for those of hits or a matrix."""
    for name, headings in _RESULT_HEADINGS.items():
        if table.rows and set(headings.split()) <= set(table.rows[0].headings):
            raise table.text.make_error(
                f"this is domsieve's {name}, a report on an earlier run. Provide the data: assignments.tsv, "
                "trusted.tsv, hits.tsv or clusters.tsv."
            )


def has_footer(first: Text, last: Text) -> bool | None:
    """Test the first and last chunk of a file for the program's footer. Return None if the program is unknown.

    Raises:
        InputError: The table is certainly truncated.
    """
    head = first.data[:_END_BYTES]
    for program, markers in _PROGRAMS.items():
        if re.search(markers.opening, head):
            if markers.closing in last.data[-_END_BYTES:] + head:  # sorting moves it to the top
                return True
            if markers.is_always_closed or not last.data.endswith(b"\n"):
                raise first.make_error(
                    f"it lacks the line with which {program} ends, so it is truncated. {TRUNCATION_REMEDY}"
                )
            return False
    return None


def is_report(text: Text) -> bool:
    return re.match(rb"\s*Query +\S+.*\nMatch_columns", text.data) is not None


def as_table(report: Text) -> Text:
    """Convert the hit lists of one or more HHsearch reports to a table with a header."""
    query, first, rows = "", 0, list[list[str]]()
    for line in _HHR_LINES.finditer(report.decode()):
        if line["query"]:
            query, first = line["query"], len(rows)
        elif line["target"]:
            rows.append([query, line["target"], line["evalue"], line["score"]])
        else:  # the list truncates long names, which the alignments have in full
            index = first + int(line["rank"]) - 1
            if first <= index < len(rows) and line["whole"].startswith(rows[index][1]):
                rows[index][1] = line["whole"]
    return replace(report, data=_HHR_HEADER + "".join("\t".join(row) + "\n" for row in rows).encode())
