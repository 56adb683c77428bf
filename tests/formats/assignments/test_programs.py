"""The output of each search program. The HMMER and PSI-BLAST files were written by those programs."""

import re

import pytest

from domsieve import DomsieveWarning, InputError, read_assignments, read_family_info
from tests.helpers import TEST_DATA

MD5 = "0123456789abcdef" * 2
INTERPRO = (
    f'p1\t{MD5}\t300\tPfam\tPF00069\tKinase, catalytic\t5\t250\t1.5E-30\tT\t01-01-2026\tIPR1\t"Kinase\t-\t-\n'
    f"p1\t{MD5}\t300\tSUPERFAMILY\tSSF56112\t\t1\t280\t2.0E-7\tT\t01-01-2026\n"
    f"p1\t{MD5}\t300\tProSiteProfiles\tPS50011\tKinase\t4\t260\t45.1\tT\t01-01-2026\n"
    f"p2\t{MD5}\t300\tCoils\tCoil\t\t4\t26\t-\tT\t01-01-2026\n"
)
PFAM_SCAN = "# <seq id>\n\np1   5  250  3  252 PF00069.28 Pkinase Domain 1 264 264 99.5 1.5e-30 1 CL1\n"
RPSBLAST = "p1\tgnl|CDD|440252\t40.2\t72\t40\t1\t5\t250\t3\t74\t1.5e-30\t 99.5\n"
MODELS = {"needs_families": False}


def read_rows(path, **options):
    frame = read_assignments(path, **options).to_frame().iloc[:, 1:]
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def remove_footer(name):
    return re.sub(r"(?m)^# Program.*\n", "", (TEST_DATA / name).read_text())


def test_read_assignments_agrees_between_hmmscan_and_hmmsearch():
    scanned, searched = (read_rows(TEST_DATA / program / "alder.domtblout") for program in ("hmmscan", "hmmsearch"))
    assert sorted(scanned) == sorted(searched)
    assert ["alder_5", "planted_weak", 0.0063, 14.4] in [row[:4] for row in scanned]  # not 0.0052, the sequence's


@pytest.mark.parametrize("program", ["hmmscan", "hmmsearch"])
def test_read_assignments_takes_best_domain_from_tblout(program):
    best = {}
    for protein, family, evalue, *_ in read_rows(TEST_DATA / program / "alder.domtblout"):
        best[protein, family] = min(evalue, best.get((protein, family), evalue))
    assert {(row[0], row[1]): row[2] for row in read_rows(TEST_DATA / program / "alder.tblout")} == best


@pytest.mark.parametrize("program", ["hmmscan", "hmmsearch"])
def test_read_assignments_detects_hmmer_program_without_footer(write_file, program):
    text = remove_footer(f"{program}/alder.domtblout")
    with pytest.raises(InputError, match="`format`"):
        read_assignments(write_file(text))
    assert read_rows(write_file(text), format=program) == read_rows(TEST_DATA / program / "alder.domtblout")
    with_accession = read_assignments(write_file(re.sub(r"(planted_weak +)-", r"\1PF00001.7", text)))
    assert with_accession.family_names == {"PF00001": "planted_weak"}


def test_read_assignments_rejects_format_contradicting_footer():
    with pytest.raises(InputError, match="footer says hmmscan"):
        read_assignments(TEST_DATA / "hmmscan/alder.domtblout", format="hmmsearch")


def test_read_assignments_extracts_genes_from_hmmsearch_descriptions(write_file):
    text = (TEST_DATA / "hmmsearch/alder.domtblout").read_text().replace("simulated", "pep; a, b gene:G1.2", 1)
    assert read_assignments(write_file(text)).rows["gene"].to_pylist()[:2] == ["G1.2", None]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (PFAM_SCAN, {}, ["p1", "PF00069", 1.5e-30, 99.5, 5, 250]),
        (RPSBLAST, {}, ["p1", "CDD:440252", 1.5e-30, 99.5, 5, 250]),
        (INTERPRO, {}, ["p1", "PF00069", 7.3e-35, None, 5, 250]),
        (INTERPRO, {"analysis": "superfamily"}, ["p1", "SSF56112", 2e-7, None, 1, 280]),
        (INTERPRO, {"analysis": "ProSiteProfiles"}, ["p1", "PS50011", None, 45.1, 4, 260]),
        (INTERPRO, {"analysis": "Coils"}, ["p2", "Coil", None, None, 4, 26]),
        ("p0\t-\t-\t-\np1\t0045816\t90-150,5-40\t2e-7\t1\tMKV\n", MODELS, ["p1", "0045816", 2e-7, None, 5, 150]),
    ],
)
def test_read_assignments_reads_each_program(write_file, text, options, expected):
    assert read_rows(write_file(text), **options) == [expected]


def test_read_assignments_sets_superfamily_weak_evalue(write_file):
    assert read_assignments(write_file(INTERPRO), analysis="SUPERFAMILY").weak_evalue == 1e-8
    assert read_assignments(write_file("p1\t0045816\t5-40\t2e-7\n"), **MODELS).weak_evalue == 1e-8
    assert read_assignments(write_file(INTERPRO)).weak_evalue == 1e-4


def test_read_assignments_lists_available_analyses(write_file):
    with pytest.raises(InputError, match="no Gene3D matches, only Coils, Pfam, ProSiteProfiles, SUPERFAMILY"):
        read_assignments(write_file(INTERPRO), analysis="Gene3D")


def test_read_assignments_reads_eggnog_groups_or_column(write_file):
    path = write_file(
        "## emapper-2.1\n#query\tseed_ortholog\tevalue\tscore\teggNOG_OGs\tPFAMs\n"
        "p1\t1.x\t1e-50\t200\tCOG1@1|root,COG2@1|root,COG1@2|Bacteria,1TP@1239|Firmicutes\tPkinase\n"
        "p2\t1.y\t1e-9\t60\t-\t-\n## 2 queries scanned\n"
    )
    assert [row[:3] for row in read_rows(path)] == [["p1", "COG1", 1e-50], ["p1", "COG2", 1e-50]]
    assert read_assignments(path).notes["rows left out: proteins in no group"] == 1
    assert [row[1] for row in read_rows(path, analysis="pfams")] == ["Pkinase"]


@pytest.mark.parametrize("inclusion", [0.002, 1e-25])
@pytest.mark.parametrize("name", ["psiblast.tsv", "psiblast_commented.txt"])
def test_read_assignments_selects_decisive_psiblast_round(name, inclusion):
    decisive = {}
    for search in (TEST_DATA / "psiblast_commented.txt").read_text().split("# Iteration"):
        evalues_by_pair = {}
        for cells in (line.split("\t") for line in search.splitlines() if "\t" in line):
            evalues_by_pair.setdefault((cells[1], cells[0]), []).append(float(cells[10]))
        decisive |= {
            pair: evalues for pair, evalues in evalues_by_pair.items() if min(decisive.get(pair, [99])) > inclusion
        }
    expected = sorted([*pair, evalue] for pair, evalues in decisive.items() for evalue in evalues)
    assert sorted(row[:3] for row in read_rows(TEST_DATA / name, inclusion_evalue=inclusion)) == expected


def test_read_assignments_rejects_blast_table_of_unknown_direction(write_file):
    with pytest.raises(InputError, match="which side is the family"):
        read_assignments(write_file(RPSBLAST.replace("gnl|CDD|", "x")))


def test_read_assignments_checks_blast_column_order(write_file):
    diamond = read_assignments(write_file("p1\tCDD:1\t5\t250\t3\t74\t1.5e-30\t99.5\t72\t40.2\t4\t1\t99\n")).to_frame()
    assert diamond[["evalue", "start", "end"]].to_numpy().tolist() == [[1.5e-30, 5, 250]]
    with pytest.raises(InputError, match="the format is not known"):
        read_assignments(write_file("p1\tCDD:1\t1.5e-30\t99.5\t5\t250\t3\t74\t72\t40.2\t4\t1\t99\n"))


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("hmmscan_domtblout/BB20012.domtblout", 444),
        ("hmmscan_domtblout/domtab_31b1_hmmscan_001.out", 15),
        ("hmmsearch_domtblout/galaxy_tapscan.domtbl.tsv", 15),
        ("hmmer_tblout/tab_31b1_hmmscan_001.out", 11),
        ("hmmer_tblout/Ammonifex_degensii.hmmsearch.tblout", 374),
        ("pfam_scan/BB20012.pfam_scan.txt", 82),
        ("pfam_scan/galaxy_pfamscan_test01.tab", 12),
        ("pfam_scan/galaxy_pfamscan_test03.tab", 36),
        ("pfam_proteome_tsv/9606_first2000.tsv", 2000),
        ("interproscan_tsv/C_chlorochromatii_CaD3.tsv.gz", 2717),
        ("superfamily/Cobs.ass", 4),
        ("rpsblast/mycoplasma_COG.rpsblast.tsv", 2808),
    ],
)
def test_read_assignments_reads_published_files(shared_data, name, count):
    assert len(read_assignments(shared_data / "formats" / name, needs_families=False)) == count


def test_read_assignments_reads_published_eggnog_files(shared_data):
    whole = shared_data / "formats/eggnog_mapper/Gemella_morbillorum.emapper.annotations.gz"
    assert read_rows(whole) == read_rows(shared_data / "genomes/airway_eggnog/Gemella_morbillorum_27098_8_92.tsv.gz")
    airway = read_assignments(shared_data.glob("genomes/airway_eggnog/*.gz"))
    assert (len(airway.genomes), len(airway.families)) == (126, 11_127)


def test_read_assignments_keeps_rows_between_unbalanced_quotes(write_file):
    path = TEST_DATA / "hmmsearch/alder.domtblout"
    before, _, after = path.read_text().replace("simulated", '"simulated', 1).rpartition("simulated protein")
    assert read_rows(write_file(f'{before}protein"{after}')) == read_rows(path)


@pytest.mark.filterwarnings("error")
def test_read_assignments_warns_about_hmmer_table_without_footer(write_file):
    text = (TEST_DATA / "hmmsearch/alder.domtblout").read_text()
    read_assignments(write_file(text), format="hmmsearch")
    with pytest.warns(DomsieveWarning, match="was stopped"):
        read_assignments(write_file(text.partition("#\n# Program")[0]), format="hmmsearch")


def test_read_assignments_requires_family_map_for_superfamily(write_file):
    path = write_file("p1\t0045849\t435-582\t6.75e-44\np2\t0045850\t1-99\t2.35e-15\n")
    with pytest.raises(InputError, match=r"model\.tab .*`family_map`"):
        read_assignments(path)
    models = write_file(
        "0045849\t55073\t39416\td1azsa_\tCyclase\n0045850\t55073\t39423\td1azsb_\tCyclase\n", "model.tab"
    )
    assert read_assignments(path, family_map=models).families == ("55073",)
    assert read_assignments(path, needs_families=False).families == ("0045849", "0045850")


def format_pfamscan_row(family, start, end, columns, evalue, significance=1):
    return f"p {start} {end} {start} {end} {family} name Domain 1 {columns} {columns} 50 {evalue} {significance} CL1\n"


def format_interproscan_row(analysis, family, start, end, score, source="T"):
    return f"p\t{MD5}\t400\t{analysis}\t{family}\t-\t{start}\t{end}\t{score}\t{source}\t01-01-2026\n"


@pytest.mark.parametrize(("outer", "inner"), [(1e-60, 1e-20), (1e-20, 1e-60)])
def test_read_assignments_keeps_resolved_nested_domains(write_file, outer, inner):
    def count_overlapped(text, **options):
        return read_assignments(write_file(text), **options).is_overlapped.sum()

    nested = format_pfamscan_row("PF00002", 100, 290, 190, inner)
    assert count_overlapped(format_pfamscan_row("PF00001", 10, 320, 120, outer) + nested) == 0
    assert count_overlapped(format_pfamscan_row("PF00001", 10, 320, 310, outer) + nested) == 1  # as with -clan_overlap
    for analysis, expected in (("Pfam", 0), ("CATH-Gene3D", 0), ("SMART", 1)):
        text = format_interproscan_row(analysis, "A", 10, 320, outer) + format_interproscan_row(
            analysis, "B", 100, 290, inner
        )
        assert count_overlapped(text, analysis=analysis) == expected


def test_read_assignments_skips_interproscan6_predictions(write_file):
    path = write_file(
        format_interproscan_row("Pfam", "PF00001", 1, 90, 1e-9, "Pfam")
        + format_interproscan_row("Pfam", "PF00002", 100, 190, 0.99, "InterPro-N")
        + format_interproscan_row("SignalP-Euk", "SignalP", 1, 20, 0.98, "SignalP-Euk")
    )
    assert read_rows(path) == [["p", "PF00001", 4.9e-14, None, 1, 90]]
    assert read_assignments(path).notes["rows left out: predicted by InterPro-N"] == 1
    assert read_rows(path, analysis="SignalP-Euk") == [["p", "SignalP", None, 0.98, 1, 20]]


def test_read_assignments_marks_uncurated_hits_as_unfiltered(write_file):
    def is_unfiltered(text):
        return read_assignments(write_file(text)).is_unfiltered

    assert not is_unfiltered(format_pfamscan_row("PF00001", 1, 90, 90, 0.1))
    assert is_unfiltered(format_pfamscan_row("PF00001", 1, 90, 90, 0.1, significance=0))
    text = (TEST_DATA / "hmmsearch/alder.domtblout").read_text()
    assert is_unfiltered(text)
    assert not is_unfiltered(text.replace("settings: hmmsearch", "settings: hmmsearch --cut_ga"))


@pytest.mark.parametrize("between", ["", "Bacillales\t" + "\t" * 13], ids=["2.1", "2.0"])
def test_read_assignments_reads_eggnog_without_header(write_file, between):
    path = write_file(f"p1\t436308.Nmar_0135\t3.8e-149\t510.8\t{between}41T2K@651137,COG1083@1\tM\tTransferase\n")
    assert read_rows(path) == [["p1", "COG1083", 3.8e-149, 510.8, None, None]]
    with pytest.raises(InputError, match="without a header"):
        read_assignments(path, analysis="KEGG_ko")


@pytest.mark.parametrize("start", ["# hmmscan :: search sequence(s) against a profile database", "RPSBLAST 2.12.0+"])
def test_read_assignments_rejects_search_report(write_file, start):
    with pytest.raises(InputError, match="report, not its table"):
        read_assignments(write_file(f"{start}\n\nQuery: a 1\nScores 2 3\n"))


def test_read_assignments_reports_invalid_first_pfamscan_row(write_file):
    with pytest.raises(InputError, match="line 3: column 12 should hold a score"):
        read_assignments(write_file(PFAM_SCAN.replace("99.5", "#REF!")))


@pytest.mark.parametrize(
    "text",
    [
        "# gene name  KO  thrshld  score  E-value KO definition\n#--- ---\n"
        "* p1  K00001  100.00  451.7  2e-135 alcohol dehydrogenase, zinc\n  p1  K00002  -  12.4  0.0035 a, b\n"
        "  p2  -  -  -  - -\n",
        '#\tgene name\tKO\tthrshld\tscore\tE-value\t"KO definition"\n#\t---\t---\n'
        '*\tp1\tK00001\t100.00\t451.7\t2e-135\t"alcohol dehydrogenase, zinc"\n\tp1\tK00002\t\t12.4\t0.0035\t"a, b"\n'
        "\tp2\t\t\t\t\t\n",
    ],
    ids=["detail", "detail-tsv"],
)
def test_read_assignments_reads_kofamscan(write_file, text):
    assert [row[:4] for row in read_rows(write_file(text))] == [
        ["p1", "K00001", 2e-135, 451.7],
        ["p1", "K00002", 0.0035, 12.4],
    ]
    assignments = read_assignments(write_file(text))
    assert assignments.is_curated.tolist() == [True, False]
    assert assignments.family_names["K00001"] == "alcohol dehydrogenase, zinc"


@pytest.mark.parametrize(("analysis", "expected"), [(None, ["P53", "P53_TAD"]), ("PFAMs", ["P53", "Fer4_2"])])
def test_read_assignments_reads_eggnog_mapper_3(write_file, analysis, expected):
    path = write_file(
        "#query\tseed_ortholog\tevalue\tscore\teggNOG_OGs\ttax_ceiling\tPFAMs\n"
        "p1\t1.x\t1e-50\t200\tP53@33154|A-1*,P53@7742|HX-17,P53_TAD@33213|A-1\tEukaryota\tP53_76_265,P53_99_288,Fer4_2_3_80\n"
    )
    assert [row[1] for row in read_rows(path, analysis=analysis)] == expected


@pytest.mark.parametrize("options", ["--cut_ga", "-Z 1e7"])
def test_read_assignments_rejects_concatenated_searches_with_different_settings(write_file, options):
    text = (TEST_DATA / "hmmsearch/alder.domtblout").read_text()
    other_search = re.sub("(?<=settings:).*", f" hmmsearch {options} a.hmm b.faa", text)
    with pytest.raises(InputError, match="joins searches that differ"):
        read_assignments(write_file(text + other_search))


def test_add_family_info_keeps_pfamscan_clans_of_unlisted_families(write_file):
    text = format_pfamscan_row("PF00001", 10, 200, 190, 1e-60) + format_pfamscan_row(
        "PF00002", 20, 190, 170, 1e-20
    ).replace("CL1", "CL2")
    family_info = read_family_info(write_file("#=GF ID a\n#=GF AC PF00001.1\n#=GF CL CL1\n//\n", "info.dat"))
    assert not read_assignments(write_file(text), family_info=family_info).is_overlapped.any()
