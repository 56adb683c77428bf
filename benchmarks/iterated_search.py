"""Settings of the iterated search on a sample of SCOP40. Run as `python -m benchmarks.iterated_search DATA`."""

import random
from pathlib import Path

import click

import domsieve

SETTINGS = {
    "PSI-BLAST, 1 round": {"rounds": 1},
    "PSI-BLAST, 3 rounds": {},
    "PSI-BLAST, 3 rounds, inclusion at 1e-10": {"inclusion_evalue": 1e-10},
    "PSI-BLAST, 3 rounds, no composition-based statistics": {"composition_stats": False},
    "jackhmmer, 3 rounds": {"engine": "jackhmmer"},
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--queries", "query_count", default=200)
def main(data: Path, query_count: int) -> None:
    scop = domsieve.read_proteins(data / "scop/scop40/scop40.fa.gz")
    profile_database = domsieve.read_proteins(data.glob("genomes/proteomes/faa/*.gz"))
    sample = dict(random.Random(2).sample(list(zip(scop.names, scop.sequences, strict=True)), query_count))
    queries = domsieve.Proteins.from_sequences(sample, scop.genomes[0])

    methods = {"blastp": domsieve.search_proteins(queries, scop, engine="blastp", max_evalue=10)}
    for name, settings in SETTINGS.items():
        options = {"engine": "psiblast", "profile_database": profile_database, "max_evalue": 10, **settings}
        methods[name] = domsieve.search_with_profiles(queries, scop, **options).hits
    truth = domsieve.read_classification(data / "scop/scop40/scop40_sccs.tsv")
    result = domsieve.compare_methods(methods, truth, queries=list(sample), weighting="queries")

    print("| method | ROC50 | 95% interval | found before a query's first false positive |\n| --- | --- | --- | --- |")
    for row in result.scores.itertuples():
        print(f"| {row.method} | {row.roc:.3f} | {row.low:.3f} to {row.high:.3f} | {row.first_fp_sensitivity:.3f} |")
    for row in result.differences.query("p_value < 0.05").itertuples():
        print(f"{row.method_a} less {row.method_b}: {row.difference:.3f}, p = {row.p_value:.2g}")


if __name__ == "__main__":
    main()
