"""Datasets for the Interactive Tree Of Life (iTOL), in the layout of its annotation templates."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from domsieve.formats.text import PathLike

type DatasetType = Literal["PIECHART", "MULTIBAR", "HEATMAP"]

_BRANCH_MIDPOINT = 0.5


def write_itol_dataset(
    dataset_type: DatasetType, label: str, values: pd.DataFrame, colours: Sequence[str], path: PathLike
) -> None:
    """Write `values`, which has a row per node name and a column per field.

    `colours` are those of the fields or, in a heat map, of the minimum and the maximum. A pie chart lies on the
    branch above its node, and its area is proportional to the row's sum.
    """
    fields = [" ".join(str(name).split()) for name in values.columns]
    header = [["DATASET_LABEL", label], ["COLOR", colours[-1]], ["FIELD_LABELS", *fields]]
    if dataset_type == "HEATMAP":
        header += [["COLOR_MIN", colours[0]], ["COLOR_MAX", colours[-1]]]
    else:
        header += [["FIELD_COLORS", *colours], ["LEGEND_TITLE", label], ["LEGEND_SHAPES", *["1"] * len(fields)]]
        header += [["LEGEND_COLORS", *colours], ["LEGEND_LABELS", *fields]]
    rows = values.to_numpy().tolist()
    if dataset_type == "PIECHART":
        rows = [[_BRANCH_MIDPOINT, np.sqrt(sum(row)).round(2), *row] for row in rows]
    data = [[name, *row] for name, row in zip(values.index, rows, strict=True)]
    lines = [[f"DATASET_{dataset_type}"], ["SEPARATOR TAB"], *header, ["DATA"], *data]
    Path(path).write_text("".join("\t".join(map(str, line)) + "\n" for line in lines), encoding="utf-8", newline="\n")
