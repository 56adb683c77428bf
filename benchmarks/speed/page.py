"""The timings as a page of the manual."""

import os
import platform
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from string import Template

from benchmarks.speed.sizes import SIZES, get_input_counts
from benchmarks.speed.timing import Timing

_PACKAGES = ("domsieve", "numpy", "pandas", "pyarrow", "matplotlib", "numba", "scikit-bio")


def render_page(help_seconds: float, sizes: dict, variants: dict, peers: dict, galaxy: dict) -> str:
    processor = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return Template(Path(__file__).with_suffix(".md").read_text()).substitute(
        machine=f"{len(os.sched_getaffinity(0))} cores ({processor[1] if processor else platform.machine()})",
        versions=", ".join(
            [f"Python {platform.python_version()}", *(f"{package} {version(package)}" for package in _PACKAGES)]
        ),
        help=f"{help_seconds:.2f}",
        peers=_format_table(
            ["command", "input", "seconds", "GB", "peer", "its seconds", "its GB", "times as fast"],
            _iter_peer_rows(peers),
        ),
        growth=_format_table(
            ["command", "small, usual, large", "seconds", "GB", "large over usual"], _iter_scaling_rows(sizes)
        ),
        small=_format_table(
            ["command", "Python", "command line", "empty caches", "Galaxy"],
            _iter_interface_rows(sizes, galaxy, "small"),
        ),
        large=_format_table(
            ["command", "Python", "command line", "Galaxy"], _iter_interface_rows(sizes, galaxy, "large")
        ),
        variants=_format_table(["command", "seconds"], _iter_variant_rows(variants)),
    )


def _iter_peer_rows(peers: dict) -> Iterator[Sequence[str]]:
    for command, rows in peers.items():
        for row in rows:
            for peer, timing in row["peers"].items():
                theirs = Timing(*timing)
                ratios = _format_pair([theirs.seconds / ours.seconds for ours in _get_timings(row)])
                yield (
                    f"`{command}`",
                    row["input"],
                    _format_seconds(row),
                    _format_peak_memory(row),
                    peer,
                    *map(_format_number, theirs),
                    ratios,
                )


def _iter_scaling_rows(sizes: dict) -> Iterator[Sequence[str]]:
    for command, results in sizes.items():
        plain = {size: Timing(*row["plain"]) for size, row in results.items()}
        yield (
            f"`{command}`",
            " / ".join(f"{count:,}" for count in get_input_counts(command).values()) + f" {SIZES[command][1]}",
            " / ".join(_format_number(timing.seconds) for timing in plain.values()),
            " / ".join(_format_number(timing.gigabytes) for timing in plain.values()),
            _format_number(plain["large"].seconds / plain["usual"].seconds),
        )


def _iter_interface_rows(sizes: dict, galaxy: dict, size: str) -> Iterator[Sequence[str]]:
    for command, results in sizes.items():
        row = results[size]
        cold = [_format_number(row["cold"][0])] if "cold" in row else []
        yield (
            f"`{command}`",
            _format_number(row["python"][0]),
            _format_seconds(row),
            *cold,
            _format_seconds(galaxy[command][size]),
        )


def _iter_variant_rows(variants: dict) -> Iterator[Sequence[str]]:
    for command, results in variants.items():
        cells = (
            f"{label}: **{_format_number(seconds)}**"
            + (f" ({_format_number(gigabytes)} GB)" if gigabytes > 0.5 else "")
            for label, (seconds, gigabytes) in results.items()
        )
        yield f"`{command}`", "; ".join(cells)


def _get_timings(row: dict) -> list[Timing]:
    return [Timing(*row[form]) for form in ("plain", "drawn") if form in row]


def _format_seconds(row: dict) -> str:
    return _format_pair([run.seconds for run in _get_timings(row)])


def _format_peak_memory(row: dict) -> str:
    return _format_number(max(run.gigabytes for run in _get_timings(row)))


def _format_pair(values: Sequence[float]) -> str:
    plain, *drawn = map(_format_number, values)
    return f"{plain} ({drawn[0]})" if drawn else plain


def _format_number(value: float) -> str:
    return f"{value:.{2 if value < 1 else 1 if value < 100 else 0}f}"


def _format_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))
