"""Each command beside the programs that people use today."""

import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from benchmarks.peers import hhsuite
from benchmarks.peers.mcl import build_mcl_command
from benchmarks.speed import sizes
from benchmarks.speed.inputs import Inputs, list_files
from benchmarks.speed.job import Job
from domsieve.defaults import ClusterMethod

CORES = 2
PEERS = Path(__file__).parents[1] / "peers"


class PeerComparison(NamedTuple):
    input: str
    job: Job
    peers: Mapping[str, Sequence[object] | str]
    """Their commands. They run after the job, so they can read what it wrote to `out`."""


def _format_xargs_command(files: Sequence[Path], command: str, at_once: int = CORES) -> str:
    return f"printf '%s\\n' {shlex.join(map(str, files))} | xargs -P {at_once} -I @ {command}"


def iter_assign_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    library = inputs.get_profiles() / "library.hmm"
    settings = f"--cpu {CORES} --noali -o /dev/null -Z 3000 --domZ 3000 --domE 1 --domtblout {out}/peer {library} @"
    for count, programs in ((1, ["hmmsearch"]), (4, ["hmmsearch", "hmmscan"])):
        files = list_files(inputs.get_plain_proteomes(count))
        peers = {program: _format_xargs_command(files, f"{program} {settings}", at_once=1) for program in programs}
        yield PeerComparison(
            f"450 profiles, {count} proteome{'s' * (count > 1)}", Job("assign", files, {"profiles": library}), peers
        )


def iter_tree_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    matrix = inputs.get_matrix(5_000, 4_000) / "matrix.tsv"
    peers = {
        "pandas, BLAS and scikit-bio's `nj`": [sys.executable, PEERS / "skbio_tree.py", matrix, out / "peer"],
        "QuickTree, given the distances": [
            "quicktree",
            "-in",
            "m",
            inputs.get_distances(5_000, 4_000) / "distances.phy",
        ],
    }
    yield PeerComparison("5,000 genomes by 4,000 families", Job("tree", [matrix]), peers)


def iter_flag_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    hits = inputs.get_assignments(5_000_000, 1_000, 6_000) / "hits.tsv"
    peers = {
        "`pandas.read_csv`, only reading": [
            sys.executable,
            "-c",
            f"import pandas; pandas.read_csv('{hits}', sep='\\t')",
        ],
        "phangorn's Sankoff, given occurrences and tree": [
            *("Rscript", PEERS / "phangorn_sankoff.R", out / "occurrences.tsv", out / "tree.nwk")
        ],
    }
    yield PeerComparison("5 million hits in 1,000 genomes", Job("flag", [hits]), peers)


def iter_search_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    (proteome,) = list_files(inputs.get_plain_proteomes(1))
    diamond = (
        f"diamond makedb --in {proteome} --db {out}/peer; diamond blastp --query {proteome} --db {out}/peer "
        "--very-sensitive --max-target-seqs 0"
    )
    yield PeerComparison(
        "one proteome, by DIAMOND", Job("search", [proteome], {"engine": "diamond"}), {"DIAMOND": diamond}
    )
    (few,) = list_files(inputs.get_proteins(500, 1))
    phmmer = ["phmmer", "--cpu", CORES, "--noali", "-E", 0.001, "--domtblout", out / "peer", few, few]
    yield PeerComparison("500 proteins, by phmmer", Job("search", [few], {"engine": "phmmer"}), {"phmmer": phmmer})
    (fewer,) = list_files(inputs.get_proteins(100, 1))
    jackhmmer = f"jackhmmer --cpu {CORES} -N 3 --incE 0.002 --incdomE 0.002 --noali {fewer} {fewer}"
    yield PeerComparison(
        "100 proteins, by jackhmmer", Job("search", [fewer], {"engine": "jackhmmer"}), {"jackhmmer": jackhmmer}
    )


def iter_cluster_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    searches = {"human proteome": inputs.get_human_hits(), "5 million hits": inputs.get_hits(75_000, 5_000_000, 0)}
    for name, directory in searches.items():
        hits = directory / "hits.tsv"
        peers = {"MCL, given its three columns": build_mcl_command(inputs.get_edges(hits), out / "peer", CORES)}
        for method in get_args(ClusterMethod):
            yield PeerComparison(f"{name}, `{method}`", Job("cluster", [hits], {"method": method}), peers)


def iter_align_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    fasta, clusters = (inputs.get_motif_families() / name for name in ("all.faa", "clusters.tsv"))
    loop = [sys.executable, PEERS / "pyfamsa_loop.py", fasta, clusters, out / "peer"]
    yield PeerComparison("543 families", Job("align", [fasta], {"clusters": clusters}), {"a loop over pyfamsa": loop})


def iter_orthologs_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    directory = inputs.get_real_families()
    aligning = Job("align", inputs.proteomes, {"clusters": directory / "cluster/clusters.tsv"}).format_command_line(
        out / "align"
    )
    job = Job("orthologs", [directory / "align/alignments.sto"])
    yield PeerComparison("the families of 30 proteomes", job, {"`iter_align_comparisons`, making its input": aligning})


def iter_arcs_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    alignments = {
        "36,690 sequences by 82 columns": [inputs.data / "alignments/PF00595_mgap6.fasta.gz"],
        "543 files": sorted((inputs.get_motif_families() / "alignments").rglob("*.fasta")),
    }
    for name, files in alignments.items():
        peer = [sys.executable, PEERS / "skbio_conservation.py", *files]
        yield PeerComparison(name, Job("arcs", files), {"scikit-bio's `conservation`": peer})


def iter_linkers_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    human = inputs.human / "proteins.faa.gz"
    peer = [sys.executable, PEERS / "residue_table.py", human, out / "peer", CORES]
    yield PeerComparison("human proteome", Job("linkers", [human]), {"only reading, and writing the table": peer})


def iter_fold_library_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    count = 100
    job, structures = inputs.make_library_job(count), inputs.get_structures(count) / "pdb"
    steps = (
        _format_xargs_command(list_files(inputs.get_dssp_structures(count)), "mkdssp --output-format=dssp @"),
        _format_xargs_command(job.options["alignments"], "hhmake -M first -v 0 -o /dev/null -i @"),
        f"cd {structures}; awk -F'\\t' 'NR > 1 {{print $1 \".pdb\", $2 \".pdb\"}}' {out}/superpositions.tsv "
        f"| xargs -P {CORES} -L 1 TMalign",
    )
    yield PeerComparison(f"{count} structures", job, {"mkdssp, hhmake and TM-align": "; ".join(steps)})


def iter_fold_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    database = inputs.get_hhsuite_library(sizes.TEMPLATES) / "database"
    for count in (1, 200):
        job = sizes.make_fold_job(inputs, count)
        profiles = [hhsuite.build_profile(inputs.get_homstrad(), path.stem) for path in job.inputs]
        peer = _format_xargs_command(
            profiles, f"hhsearch -d {database} -norealign -ssm 0 -cpu 1 -v 0 -o /dev/null -i @"
        )
        queries = "1 query" if count == 1 else f"{count} queries"
        yield PeerComparison(f"{queries}, {sizes.TEMPLATES} templates", job, {"hhsearch, given profiles": peer})


def iter_rocn_comparisons(inputs: Inputs, out: Path) -> Iterator[PeerComparison]:
    directory = inputs.get_search(11_211, 446, "blast")
    job = Job("rocn", [directory / "hits.tsv"], {"truth": directory / "truth.tsv"})
    ordering = f"LC_ALL=C sort -g -k11,11 -o {out}/peer {directory}/hits.tsv"
    yield PeerComparison("5 million hits", job, {"`sort -g`, only ordering": ordering})


PEER_COMPARISONS = {
    "assign": iter_assign_comparisons,
    "tree": iter_tree_comparisons,
    "flag": iter_flag_comparisons,
    "search": iter_search_comparisons,
    "cluster": iter_cluster_comparisons,
    "align": iter_align_comparisons,
    "orthologs": iter_orthologs_comparisons,
    "arcs": iter_arcs_comparisons,
    "linkers": iter_linkers_comparisons,
    "fold-library": iter_fold_library_comparisons,
    "fold": iter_fold_comparisons,
    "rocn": iter_rocn_comparisons,
}
