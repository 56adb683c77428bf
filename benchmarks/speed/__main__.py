"""Time what has not been timed yet, and write docs/performance.md."""

import compileall
import json
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import click

from benchmarks.speed import page
from benchmarks.speed.galaxy import History, start_history
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.job import DOMSIEVE, Job
from benchmarks.speed.notebook import measure_in_notebook
from benchmarks.speed.peers import PEER_COMPARISONS
from benchmarks.speed.sizes import SIZES, get_input_counts, make_sized_job
from benchmarks.speed.timing import Timing, measure_process
from benchmarks.speed.variants import VARIANTS
from scripts.local_galaxy.paths import CHECKOUT, LIBRARY

WITHOUT_FIGURES = ("assign", "search", "cluster", "align", "fold-library")


@dataclass
class Benchmark:
    """Each public method measures one command's rows of one table."""

    inputs: Inputs
    out: Path
    history: Callable[[], History]
    peers_timed: dict[str, Timing] = field(default_factory=dict)

    def measure_peers(self, command: str) -> list:
        rows = []
        for name, job, peers in PEER_COMPARISONS[command](self.inputs, self.out) if command in PEER_COMPARISONS else ():
            ours = self._measure_with_and_without_figures(job, self._measure_command_line)
            rows.append(
                {"input": name, **ours, "peers": {peer: self._measure_peer(line) for peer, line in peers.items()}}
            )
        return rows

    def measure_sizes(self, command: str) -> dict:
        jobs = {size: make_sized_job(self.inputs, command, size) for size in get_input_counts(command)}
        results = {
            size: self._measure_with_and_without_figures(job, self._measure_command_line) for size, job in jobs.items()
        }
        results["small"]["cold"] = measure_process(jobs["small"].format_command_line(self.out), cold=True)
        for size in ("small", "large"):
            results[size]["python"] = measure_in_notebook(jobs["small"], jobs[size])
        return results

    def measure_variants(self, command: str) -> dict:
        variants = VARIANTS[command](self.inputs, make_sized_job(self.inputs, command, "usual"))
        return {
            label: measure_process(job.format_command_line(self.out), cold=True, time_budget=3)
            for label, job in variants
        }

    def measure_galaxy(self, command: str) -> dict:
        jobs = {size: make_sized_job(self.inputs, command, size) for size in ("small", "large")}
        return {size: self._measure_with_and_without_figures(job, self.history().measure) for size, job in jobs.items()}

    def _measure_command_line(self, job: Job) -> Timing:
        return measure_process(job.format_command_line(self.out))

    def _measure_with_and_without_figures(self, job: Job, timed: Callable[[Job], Timing]) -> dict[str, Timing]:
        if job.command in WITHOUT_FIGURES:
            return {"plain": timed(job)}
        return {"plain": timed(job.add_options(no_plots=True)), "drawn": timed(job)}

    def _measure_peer(self, command: object) -> Timing:
        """Measure a peer's command once, although several jobs may be compared with it."""
        line = command if isinstance(command, str) else shlex.join(map(str, command))
        if line not in self.peers_timed:
            self.peers_timed[line] = measure_process(line)
        return self.peers_timed[line]


@click.command(help=__doc__)
@click.argument("again", nargs=-1, type=click.Choice(SIZES), metavar="[COMMAND TO TIME AGAIN]...")
@click.option("--data", default=CHECKOUT.parent / "shared/data", type=click.Path(exists=True, path_type=Path))
@click.option("--directory", default=CHECKOUT / "results/performance", type=Path, help="Keeps inputs and timings.")
def main(again: tuple[str, ...], data: Path, directory: Path) -> None:
    compileall.compile_dir(LIBRARY, quiet=1)  # as pip does
    (timings := directory / "timings").mkdir(parents=True, exist_ok=True)
    for command in again:
        for path in timings.glob(f"{command}.*.json"):
            path.unlink()
    with ExitStack() as stack:
        history = cache(lambda: stack.enter_context(start_history()))
        benchmark = Benchmark(
            Inputs(data.resolve(), directory.resolve() / "inputs"), directory.resolve() / "out", history
        )
        # Galaxy comes last, because even an idle one uses the processor.
        parts = {
            "sizes": benchmark.measure_sizes,
            "variants": benchmark.measure_variants,
            "peers": benchmark.measure_peers,
            "galaxy": benchmark.measure_galaxy,
        }
        results = {
            name: {
                command: _load_or_measure(timings / f"{command}.{name}.json", partial(part, command))
                for command in SIZES
            }
            for name, part in parts.items()
        }
    (CHECKOUT / "docs/performance.md").write_text(
        page.render_page(measure_process([*DOMSIEVE, "--help"]).seconds, **results)
    )


def _load_or_measure(path: Path, measure_part: Callable[[], object]) -> object:
    if not path.exists():
        click.echo(f"Timing {path.stem}", err=True)
        path.write_text(json.dumps(measure_part()))
    return json.loads(path.read_text())


if __name__ == "__main__":
    main()
