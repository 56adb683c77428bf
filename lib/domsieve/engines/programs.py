"""Drivers of DIAMOND, blastp and PSI-BLAST, which run as child processes."""

import errno
import os
import re
import shutil
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from pyarrow import csv

from domsieve.engines.hmmer import HIT_SCHEMA, IterationParameters, ProfileMembers, QueryHits
from domsieve.errors import EngineError
from domsieve.formats.fasta import write_fasta
from domsieve.util.child_processes import run_child_process
from domsieve.util.parallel import map_in_threads, track_progress

_OUTPUT_FIELDS = "qseqid sseqid evalue bitscore pident qstart qend sstart send"
_SINGLE_INDEX_PASS = "--index-chunks 1 --block-size 0.4"  # a quarter faster; the block size bounds the memory
_OUT_OF_MEMORY = re.compile("bad_alloc|allocate (sufficient )?memory|out of memory", re.IGNORECASE)
_FULL_DISK = re.compile("No space left|quota exceeded|iostream error")  # the last is BLAST+'s message

# PSI-BLAST's default. A stricter one drops hits early that would have passed the inclusion threshold in the end.
_ROUND_EVALUE = 10


def run_diamond(
    queries: Sequence[str],
    targets: Sequence[str],
    max_evalue: float,
    sensitivity: str,
    database_size: int | None = None,
) -> tuple[pa.Table, str]:
    """Search with DIAMOND. Return the hit table, and the engine's name and version.

    E-values refer to `database_size` residues, for a search that is one part of a larger one.
    """
    queries, targets = _disambiguate_from_dna(queries), _disambiguate_from_dna(targets)
    with _open_workspace("diamond", queries=queries, targets=targets) as directory:
        threads = f"--threads {pa.cpu_count()}"
        _run_program(directory, f"diamond makedb --in targets --db database {threads}")
        _run_program(
            directory,
            f"diamond blastp --query queries --db database --out hits --outfmt 6 {_OUTPUT_FIELDS} {threads} "
            f"--evalue {max_evalue} --max-target-seqs 0 --{sensitivity}"
            + (f" --dbsize {database_size} {_SINGLE_INDEX_PASS}" if database_size else ""),
        )
        version = _get_version(directory, "diamond version")
        return _read_hit_table(directory / "hits"), f"DIAMOND {version} --{sensitivity}"


def run_blastp(queries: Sequence[str], targets: Sequence[str], max_evalue: float) -> tuple[pa.Table, str]:
    """Search with blastp. Return the hit table, and the engine's name and version."""
    with _open_workspace("blastp", queries=queries, targets=targets) as directory:
        _run_program(directory, "makeblastdb -in targets -dbtype prot -out database")
        _run_program(
            directory,
            f"blastp -query queries -db database -out hits -num_threads {pa.cpu_count()} -evalue {max_evalue} "
            f"-max_target_seqs {max(len(targets), 5)} -outfmt",
            f"6 {_OUTPUT_FIELDS}",
        )
        return _read_hit_table(directory / "hits"), f"blastp {_get_version(directory, 'blastp -version')}"


def run_psiblast(
    queries: Sequence[str], profile_database: Sequence[str], targets: Sequence[str], parameters: IterationParameters
) -> QueryHits:
    """Build each query's profile from `profile_database` with PSI-BLAST, and search `targets` with it."""
    with _open_workspace("psiblast", large=profile_database, targets=targets) as directory:
        for database in ("large", "targets"):
            _run_program(directory, f"makeblastdb -in {database} -dbtype prot")
        psiblast = f"psiblast -comp_based_stats {int(parameters.composition_stats)}"

        # PSI-BLAST saves one profile per run, so each query needs a separate run.
        def search(query: int) -> tuple[pa.Table, ProfileMembers]:
            if not queries[query].strip("X"):  # PSI-BLAST fails on these, where the other engines find nothing
                return HIT_SCHEMA.empty_table(), []
            write_fasta([(str(query), queries[query])], directory / f"{query}.fa")
            report = _run_program(
                directory,
                f"{psiblast} -query {query}.fa -db large -num_iterations {parameters.rounds} "
                f"-evalue {max(_ROUND_EVALUE, parameters.inclusion_evalue)} "
                f"-inclusion_ethresh {parameters.inclusion_evalue} "
                f"-max_target_seqs {max(len(profile_database), 5)} -out_pssm {query}.pssm "
                "-save_pssm_after_last_round -outfmt",
                "7 sseqid evalue qstart qseq sseq",
            )
            profile = directory / f"{query}.pssm"
            query_start = f"-in_pssm {profile.name}" if profile.exists() else f"-query {query}.fa"
            _run_program(
                directory,
                f"{psiblast} {query_start} -db targets -evalue {parameters.max_evalue} "
                f"-max_target_seqs {max(len(targets), 5)} -out {query}.hits -outfmt",
                f"6 {_OUTPUT_FIELDS}",
            )
            rows = _read_hit_table(directory / f"{query}.hits")
            for path in directory.glob(f"{query}.*"):
                path.unlink()
            return rows, _parse_profile_members(report, len(queries[query]), parameters.inclusion_evalue)

        searches = track_progress(map_in_threads(search, range(len(queries))), "Building profiles", len(queries))
        tables, members = zip(*searches, strict=True)
        return QueryHits(
            pa.concat_tables(tables), list(members), f"PSI-BLAST {_get_version(directory, 'psiblast -version')}"
        )


def is_installed(program: str) -> bool:
    return shutil.which(program) is not None


def _disambiguate_from_dna(sequences: Sequence[str]) -> list[str]:
    """Append X to sequences of only A, C, G, T and N, which some DIAMOND versions always reject as DNA."""
    return [sequence if sequence.strip("ACGTN") else f"{sequence}X" for sequence in sequences]


@contextmanager
def _open_workspace(program: str, **files: Sequence[str]) -> Iterator[Path]:
    """Create a temporary directory with one FASTA file per keyword, whose sequences are named by index."""
    if not is_installed(program):
        package = "diamond (Debian: diamond-aligner)" if program == "diamond" else "blast (Debian: ncbi-blast+)"
        raise EngineError(f"{program} is not installed. Install Bioconda's {package}, or use phmmer or jackhmmer.")
    with TemporaryDirectory(prefix="domsieve-") as directory:
        for name, sequences in files.items():
            write_fasta(((str(index), text) for index, text in enumerate(sequences)), Path(directory, name))
        yield Path(directory)


def _run_program(directory: Path, command_line: str, *quoted_arguments: str) -> str:
    """Run a program and return its stdout. `command_line` is split at spaces and must hold no user text."""
    command = [*command_line.split(), *quoted_arguments]
    environment = os.environ | {"BLAST_USAGE_REPORT": "false"}  # BLAST+ would report each run to NCBI
    process = run_child_process(command, directory, environment)
    if process.returncode == -signal.SIGKILL or (process.returncode and _OUT_OF_MEMORY.search(process.stderr)):
        raise MemoryError(command[0])
    if process.returncode and _FULL_DISK.search(process.stderr):
        raise OSError(errno.ENOSPC, f"{command[0]} has no disk space for its files; set TMPDIR", str(directory.parent))
    if process.returncode == -signal.SIGXFSZ:
        raise EngineError(f"{command[0]} exceeded the maximum file size of this job. Raise that limit (ulimit -f).")
    if process.returncode:
        cause = (
            f"status {process.returncode}"
            if process.returncode > 0
            else f"the signal {signal.strsignal(-process.returncode)!r}"
        )
        last_line = (process.stderr.strip() or "no message").splitlines()[-1].rstrip(".")
        raise EngineError(f"{command[0]} failed with {cause}: {last_line}. Try another engine.")
    return process.stdout


def _get_version(directory: Path, command: str) -> str:
    return "".join(re.findall(r"\d+(?:\.\d+)+", _run_program(directory, command))[:1])


def _read_hit_table(path: Path) -> pa.Table:
    if not path.stat().st_size:
        return HIT_SCHEMA.empty_table()
    options = csv.ReadOptions(column_names=HIT_SCHEMA.names), csv.ParseOptions(delimiter="\t")
    return csv.read_csv(path, *options, csv.ConvertOptions(column_types=HIT_SCHEMA))


def _parse_profile_members(report: str, length: int, inclusion_evalue: float) -> ProfileMembers:
    """Parse the last iteration's included hits into rows on the query's columns."""
    members = []
    rows = (line.split("\t") for line in report.rpartition("# Iteration")[2].splitlines() if "\t" in line)
    for subject, evalue, query_start, query, subject_row in rows:
        if float(evalue) <= inclusion_evalue:
            row = "".join(
                letter for query_letter, letter in zip(query, subject_row, strict=True) if query_letter != "-"
            )
            members.append((int(subject), ("-" * (int(query_start) - 1) + row).ljust(length, "-")))
    return members
