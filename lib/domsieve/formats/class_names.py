"""Reading the names of structural classes: SCOPe's dir.des, CATH's names, ECOD's domain list, or a plain table."""

import csv
import re

from domsieve.formats.text import PathLike, Text

_SCOP_LINE = re.compile(r"^\d+\t(?:cl|cf|sf|fa)\t(\S+)\t\S+\t(.+)", re.MULTILINE)
_CATH_LINE = re.compile(r"^([\d.]+)[ \t]+\S+[ \t]+:(.+)", re.MULTILINE)
_TABLE_LINE = re.compile(r"""^"?(\w+(?:\.\d+)*)"?[\t,;]"?(.+?)"?[ \t]*$""", re.MULTILINE)
_ECOD_HEADER = re.compile(r"^#?uid\t.*\t[ft]_id\t.*\bx_name\th_name\tt_name\b", re.MULTILINE)
_ECOD_UNNAMED = ("", "NO_X_NAME", "NO_H_NAME")


def read_class_names(path: PathLike) -> dict[str, str]:
    """Read the names of folds and superfamilies, for `build_fold_library`.

    Args:
        path: SCOPe's dir.des, CATH's cath-names.txt, ECOD's domain list, or a table of code and name.

    Returns:
        Names by dotted code, such as ``{"c.52": "Restriction endonuclease-like"}``.

    Raises:
        InputError: If the file has none of these formats.
    """
    text = Text.read(path)
    content = text.decode()
    if names := parse_ecod_names(content):
        return names
    for pattern in (_SCOP_LINE, _CATH_LINE, _TABLE_LINE):
        if names := {code.lower(): " ".join(name.split()) for code, name in pattern.findall(content)}:
            return names
    raise text.make_error(
        "it has no class names. Provide SCOPe's dir.des, cath-names.txt, ECOD's domain list, or a code, a tab and a "
        "name on each line."
    )


def parse_ecod_names(content: str) -> dict[str, str]:
    """Return the names of the X-groups and H-groups in ECOD's domain list; empty for any other text.

    ECOD leaves a group unnamed if it has only one subgroup, so it gets that subgroup's name.
    """
    header = _ECOD_HEADER.search(content)
    if not header:
        return {}
    names: dict[str, str] = {}
    for row in csv.DictReader(content[header.start() :].splitlines(), delimiter="\t", restval=""):
        levels = row.get("f_id", row.get("t_id", "")).split(".")
        name = row["t_name"]
        for depth, column in ((2, "h_name"), (1, "x_name")):
            name = name if row[column] in _ECOD_UNNAMED else row[column]
            names.setdefault(".".join(levels[:depth]), name)
    return names
