"""Write Jalview annotation files."""

import re
from pathlib import Path

import pandas as pd

from domsieve.formats.text import PathLike

_BLUE, _ORANGE = "0072b2", "e69f00"


def write_jalview(columns: pd.DataFrame, peaks: pd.DataFrame, score: str, path: PathLike) -> None:
    """Write one alignment's score as a bar graph with the peaks' patterns as tooltips, and a row of peak ranks.

    Args:
        columns: The alignment's rows of `ColumnScores.columns`.
        peaks: Its rows of `ColumnScores.peaks`.
        score: The graph's label.
        path: The output file.
    """
    styles, marks = [f"[{_BLUE}]"] * len(columns), [""] * len(columns)
    fields = (peaks[name].tolist() for name in ("rank", "column", "start", "end"))
    for rank, summit, start, end, pattern in zip(*fields, peaks["pattern"].fillna(""), strict=True):
        # Commas and square brackets are delimiters in this format.
        tooltip = re.sub(r"\[(\w+)\]", lambda match: "/".join(match[1]), pattern).replace(",", " to ")
        styles[start - 1 : end] = [f"peak {rank} {tooltip},[{_ORANGE}]"] * (end - start + 1)
        marks[summit - 1] = f"#{rank}"
    bars = (f"{value:.4f},{style}" for value, style in zip(columns["score"], styles, strict=True))
    lines = [
        "JALVIEW_ANNOTATION",
        f"BAR_GRAPH\t{score}\tSmoothed score from domsieve; peaks are orange\t{'|'.join(bars)}",
        *([f"NO_GRAPH\tpeaks\tPeaks by rank\t{'|'.join(marks)}"] if len(peaks) else []),
    ]
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
