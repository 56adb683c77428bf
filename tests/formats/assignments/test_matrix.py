import pytest

from domsieve import DomsieveWarning, InputError, read_assignments, read_clustering
from domsieve.core.assignments import Occurrences

PIRATE = (
    "allele_name\tgene_family\tconsensus_gene_name\tthreshold\tno_loci\tcluster\tcluster_order\tcat\t2177\n"
    "x_1\tx\tNA\t50\t3\t1\t1\t(a:b);c\t\ny_1\ty\tNA\t98\t2\t1\t2\td\te\n"
)
PROTEINORTHO = "# Species\tGenes\tAlg.-Conn.\tcat.faa\tGO.faa\n1\t2\t1\ta,b\t*\n2\t2\t0.5\tc\td\n"


def read_counts(path):
    hits = read_assignments(path)
    result = Occurrences.from_assignments(hits)
    return {
        (hits.genomes[genome], hits.families[family]): copies
        for genome, family, copies in zip(result.genome, result.family, result.copies, strict=True)
    }


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("Gene\tcat\t2177\nx\t2\t0\ny\t1\t1\n", id="Rtab"),
        pytest.param("Desc\tFamily ID\tcat\t2177\n(null)\tx\t2\t0\n7\ty\t1\t1\n", id="CAFE"),
        pytest.param("#| Count\nFamily\tsymbol\tnote\tcat\t2177\nx\t-\ta b\t2\t0\ny\t-\tc\t1\t1\n", id="Count"),
        pytest.param("Orthogroup\tcat\t2177\tTotal\nx\t2\t0\t2\ny\t1\t1\t2\nTotal\t3\t1\t4\n", id="OrthoFinder counts"),
        pytest.param("Orthogroup\tcat\t2177\nx\tp1, p2\ny\tp3\tp4\n", id="OrthoFinder lists"),
        pytest.param("HOG\tOG\tGene Tree Parent Clade\tcat\t2177\nx\to\tn0\t7, 8\t\ny\to\t-\t9\t9\n", id="HOGs"),
        pytest.param(
            '"Gene","Non-unique Gene name","No. isolates","cat","2177"\n"x","","1","a\tb",""\n"y","","2","c","d"\n',
            id="Roary",
        ),
        pytest.param("Gene,Non-unique Gene name,Annotation,cat,2177\nx,,a;b;c,p;q,\ny,,d;e,r,s\n", id="Panaroo"),
        pytest.param("family;cat;2177\nx;2,0;\ny;1;1\n", id="pivot table"),
        pytest.param("#family\tcat\t2177\nx\t2\t0\ny\t1\t1\n", id="commented header"),
        pytest.param("Table S1. Counts,by genome\nCOG,a,b,cat,2177\nx,u,v,2,0\ny,u,w,1,1\n", id="title"),
        pytest.param("family,cat,2177,All\nx,2,0,2\ny,1,1,2\nAll,3,1,4\n", id="pandas margins"),
        pytest.param(',Orthogroup,cat,2177\n0,x,"p, q",NA\n1,y,r,s\n', id="pandas index"),
        pytest.param("family,genome,value\nx,cat,2\ny,cat,1\nx,2177,0\ny,2177,1\n", id="melted"),
        pytest.param("genome,x,y\ncat,2,1\n2177,0,1\n", id="genomes as rows"),
        pytest.param("2177,COG,cat\n0,x,2\n1,y,1\n", id="names in the middle"),
        pytest.param(",,COG,cat,2177\n,,x,2,0\n,,y,1,1\n", id="empty first columns"),
        pytest.param("sample_id,x,y\ncat,2,1\n2177,0,1\n", id="samples as rows"),
        pytest.param("family,Length,cat,2177,n_genomes,Sum\nx,310,2,0,1,2\ny,95,1,1,2,2\n", id="statistics"),
        pytest.param(
            'Gene,Non-unique Gene name,QC,cat,2177\n"x","shell","","a" "b",""\n"y","","","c","d"\n', id="PPanGGOLiN"
        ),
        pytest.param("Gene,Non-unique Gene name,cat,2177\nx,,2,0\ny,,1,1\n", id="counts under Roary's header"),
        pytest.param(PIRATE, id="PIRATE"),
        pytest.param(
            "group_id\tgroup_size\tsp_in_grp\tseed_ortholog_cnt\tcat.faa\tavg_score_sp1\t2177.faa\tavg_score_sp2\tconflict\n"
            "x\t2\t1\t2\ta,b\t1\t*\t0\tno\ny\t2\t2\t2\tc\t1\td\t1\tno\n",
            id="SonicParanoid",
        ),
        pytest.param("source:/runs/all\tcat.gbk\t2177.gbk\t\nx\t2\t0\t\ny\t1\t1\t\n", id="GET_HOMOLOGUES .tr.tab"),
        pytest.param(
            "unique_id\tgene_cluster_id\tgenome_name\tgene_callers_id\tPfam\n"
            "1\tx\tcat\t0\tPF00001\n2\tx\tcat\t1\tPF00001\n3\ty\tcat\t2\t\n4\ty\t2177\t0\tPF00002\n",
            id="anvi'o",
        ),
        pytest.param("genome,family,copies\ncat,x,2\ncat,y,1\n2177,x,0\n2177,y,1\n", id="long form"),
    ],
)
def test_read_assignments_reads_matrix_layouts(write_file, text):
    assert read_counts(write_file(text)) == {("cat", "x"): 2, ("cat", "y"): 1, ("2177", "y"): 1}


@pytest.mark.parametrize(("true", "false"), [("True", "False"), ("yes", "no"), ("+", "-"), ("x", "")])
def test_read_assignments_reads_boolean_matrix(write_file, true, false):
    assert read_counts(write_file(f"gene,a,b\nf1,{true},{false}\nf2,{true},{true}\n")).keys() == {
        ("a", "f1"),
        ("a", "f2"),
        ("b", "f2"),
    }


def test_read_assignments_transposes_matrix_with_accession_headings(write_file):
    assert read_assignments(write_file(",PF00001,PF00002\na,1,0\nb,1,1\n")).genomes == ("a", "b")


@pytest.mark.parametrize("total", [lambda a, b: a + b, lambda a, b: (a > 0) + (b > 0)])
def test_read_assignments_detects_total_column_by_values(write_file, total):
    rows = "".join(f"f{row},{row % 5 + 1},{row % 7},{total(row % 5 + 1, row % 7)}\n" for row in range(12))
    assert read_assignments(write_file("family,a,b,overall\n" + rows)).genomes == ("a", "b")


@pytest.mark.parametrize("genomes", [12, 25])
def test_read_assignments_accepts_numeric_genome_names(write_file, genomes):
    header = "\t".join(["Cluster ID", *(f"8333{number}.1" for number in range(genomes))])
    assert len(read_assignments(write_file(header + "\nx" + "\t1" * genomes)).genomes) == genomes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("family,a,b\nx,1,1\ny,1O,1\nz,0,1\n", "line 3: column 2 .* '1O'"),
        ("family,a,b\nx,1,1\ny,?,1\n", "line 3: .*unknown is not 0"),
        ("family,a,b\nx,1,NA\ny,1,NA\nz,1,1\n", "unknown is not 0"),
        ("family,genome,hits\nx,a,0\n", "'hits' has zeros"),
        ("family,a,b\nx,0.5,1\n", "whole number"),
        ("family,a,b\nx,-1,1\n", "whole number"),
        ("family,a,a\nx,1,1\n", "more than one column for a"),
        ("family,a,b\nx,1,1\nx,1,0\n", "more than one row for x"),
        ("family,a,b\nx,1,1\ny,1", "line 3: the row has only 2"),
        ("family,a,b,Size\nx,1,1,7\n", "'Size' could be a genome or a statistic"),
        ("family,a,b,weight\n" + "".join(f"f{n},1,2,{900 - n}\n" for n in range(9)), "'weight' holds 900"),
        ("family,a,b\nx,1 copy,1\ny,2 copies,1\n", "holds '1 copy'"),
        ("family,a,,b\nx,1,1,1\n", "column 3 of the matrix has no heading"),
        ("ID,a,b,c\nx,1,0,1\ny,1,1,0\n", r"ambiguous.*'matrix'.*\(a, b, c\).*'transposed-matrix'"),
        ("x,1,0\ny,1,1\nz,0,1\n", "header"),
    ],
)
def test_read_assignments_rejects_invalid_matrix(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_assignments(write_file(text))


@pytest.mark.parametrize(
    ("name", "families", "genomes"),
    [
        ("genomes/matrices/archaea269_arcog/counts.tsv.gz", 90_243, 269),
        ("genomes/matrices/archaea60_williams2017/counts.tsv.gz", 31_293, 60),
        ("genomes/matrices/plants30_harris2022/counts.tsv.gz", 20_822, 30),
        ("genomes/matrices/mammals12_cafe/counts.tsv.gz", 12_653, 12),
        ("formats/orthofinder/Orthogroups.GeneCount.csv", 736, 5),
    ],
)
def test_read_assignments_reads_published_matrices(shared_data, name, families, genomes):
    hits = read_assignments(shared_data / name)
    assert (len(hits.families), len(hits.genomes)) == (families, genomes)


def test_read_assignments_agrees_between_roary_csv_and_rtab(shared_data):
    lists, bits = (shared_data / f"formats/roary/gene_presence_absence.{kind}.gz" for kind in ("csv", "Rtab"))
    # The two files name their last genome differently.
    assert {(genome.replace("JB9", "BC9"), gene) for genome, gene in read_counts(lists)} == read_counts(bits).keys()


def test_read_assignments_reads_binary_cells_under_roary_header(write_file):
    path = write_file("Gene,Non-unique Gene name,Annotation,No. isolates,a,b\nf1,,kinase,1,1,0\nf2,,lyase,2,1,1\n")
    result = read_assignments(path).to_frame()[["genome", "family"]]
    assert sorted(result.to_numpy().tolist()) == [["a", "f1"], ["a", "f2"], ["b", "f2"]]


@pytest.mark.parametrize("remark", ["checked", "seen on day {}"])
def test_read_assignments_rejects_remark_column(write_file, remark):
    body = "".join(f"f{number},,a_{number},b_{number},{remark.format(number)}\n" for number in range(6))
    assert read_assignments(write_file(f"Gene,Non-unique Gene name,a,b,Remarks\n{body}")).genomes == ("a", "b")
    with pytest.raises(InputError, match="'Status' would be a genome"):
        read_assignments(write_file(f"Gene,Non-unique Gene name,a,b,Status\n{body}"))


@pytest.mark.parametrize("genome", ["GO", "QC", "Name", "OG", "KEGG"])
@pytest.mark.parametrize(
    "text", ["family,a,{}\nx,1,2\n", "Gene,Non-unique Gene name,QC,a,{}\nx,,,p,q\n", "Orthogroup,a,{}\nx,p,q\n"]
)
def test_read_assignments_keeps_genome_named_like_annotation(write_file, text, genome):
    assert read_assignments(write_file(text.format(genome))).genomes == (genome, "a")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a\tb\nx\t2\t0\ny\t1\t1\n", {"format": "matrix"}, ("a", "b")),
        ("a\tb\nx\t2\t0\ny\t1\t1\n", {"format": "transposed-matrix"}, ("x", "y")),
        ("Gene,dnaA,gyrB_2\nx,1,1\ny,1,0\n", {}, ("x", "y")),
        ("ID,p,q\nSRR100001,1,1\nSRR100002,1,0\n", {}, ("SRR100001", "SRR100002")),
        (",genome,p,q\n0,x,1,1\n1,y,1,0\n", {}, ("x", "y")),
        ("source:/runs/all\t1_p.faa\t2_q.faa\nx.gbk\tID:a,ID:b\t-\ny.gbk\tID:c\tID:d\n", {}, ("x", "y")),
    ],
)
def test_read_assignments_determines_orientation(write_file, text, options, expected):
    assert read_assignments(write_file(text), **options).genomes == expected


def test_read_assignments_warns_when_only_shape_shows_orientation(write_file):
    with pytest.warns(DomsieveWarning, match="columns were read as genomes"):
        assert read_assignments(write_file(",a,b\nw,1,0\nx,1,0\ny,1,1\nz,0,1\n")).genomes == ("a", "b")


def test_read_assignments_numbers_proteinortho_groups(write_file):
    assert read_counts(write_file(PROTEINORTHO)) == {("cat", "group_1"): 2, ("cat", "group_2"): 1, ("GO", "group_2"): 1}


def test_read_assignments_joins_matrices_with_disjoint_families(write_file):
    groups = write_file("Orthogroup\ta\tb\nOG1\tp\tq\n", "groups")
    assert read_assignments([groups, write_file("Orthogroup\ta\tb\nOG2\tr\t\n", "unassigned")]).families == (
        "OG1",
        "OG2",
    )
    with pytest.raises(InputError, match="would all be the genome 'a'"):
        read_assignments([groups, write_file("Orthogroup\ta\tb\nOG1\t1\t1\n", "counts")])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PIRATE, [{"a", "b", "c"}, {"d", "e"}]),
        (PROTEINORTHO, [{"a", "b"}, {"c", "d"}]),
        ("Gene,Non-unique Gene name,u,v\nx,,a_len;b_len_pseudo,c_stop\n", [{"a", "b", "c"}]),
    ],
)
def test_read_clustering_reads_pangenome_tables(write_file, text, expected):
    clusters = read_clustering(write_file(text)).to_frame().groupby("cluster")["protein"]
    assert [set(proteins) for _, proteins in clusters] == expected


def test_read_assignments_distinguishes_binary_matrix_from_blast(write_file):
    header = "\t".join(["Name", *(f"strain_{number}" for number in range(12))])
    assert (
        len(
            read_assignments(
                write_file(header + "".join(f"\n{name}" + "\t1" * 6 + "\t0\t1\t1\t0\t0\t0" for name in "xyz"))
            ).genomes
        )
        == 12
    )


@pytest.mark.parametrize(
    "text",
    [
        "Orthogroup\tcat\tdog\tTotal\nx\tp1, p2\t\t2\ny\tp3\tp4\t2\n",
        "Gene,Non-unique Gene name,cat,dog,Total\nx,,p1;p2,,2\ny,,p3,p4,2\n",
        "family,cat,dog,present_in,max_copies\nx,2,0,1,2\ny,1,1,2,1\n",
        "family,cat,dog\nx,2,0\ny,1,1\nTotal count,3,1\n",
    ],
)
def test_read_assignments_excludes_added_statistics(write_file, text):
    assert read_counts(write_file(text)) == {("cat", "x"): 2, ("cat", "y"): 1, ("dog", "y"): 1}


def test_read_assignments_prefers_stated_format_to_name_patterns(write_file):
    assert read_assignments(write_file("family,GC1,GC2\nx,2,0\ny,1,1\n"), format="matrix").genomes == ("GC1", "GC2")


def test_read_assignments_rejects_names_that_contradict_heading_and_shape(write_file):
    with pytest.raises(InputError, match="orientation of this matrix is ambiguous"):
        read_assignments(write_file("Gene,GC1,GC2\nw,1,1\nx,2,0\ny,1,1\nz,0,1\n"))


def test_read_assignments_transposes_matrix_with_resistance_gene_headings(write_file):
    body = "".join(f"KP{number},1,0,1,1\n" for number in range(9))
    assert len(read_assignments(write_file(f"Name,blaKPC-2,aac(6')-Ib,sul1,dfrA12\n{body}")).genomes) == 9
    with pytest.raises(InputError, match=r"ambiguous.*'transposed-matrix'"):
        read_assignments(write_file(f"Name,blaKPC-2,OmpK35,ybt,iuc\n{body}"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("isolate,ST,x,y\n" + "".join(f"i{n},{258 + n % 2},1,1\n" for n in range(9)), ("x", "y")),
        ("isolate,ST,LT\na,1,0\nb,0,1\n", ("LT", "ST")),
    ],
)
def test_read_assignments_excludes_sequence_type_column(write_file, text, expected):
    assert read_assignments(write_file(text)).families == expected


@pytest.mark.parametrize(
    ("text", "genome"),
    [
        ("Gene,Non-unique Gene name,Annotation,a,Product\nx,,kinase,a_1,P_1;P_2\ny,,lyase,a_2,P_3\n", "Product"),
        ("Orthogroup,a,Note\nx,a_1,N_1\ny,a_2,\n", "Note"),
        ("family,a,ST\nx,1,2\ny,1,0\n", "ST"),
        ("family,a,End\nx,1,2\ny,1,0\n", "End"),
        ("genome,x,y\na,1,2\nALL,1,0\n", "ALL"),
    ],
)
def test_read_assignments_keeps_genome_named_like_keyword(write_file, text, genome):
    assert read_assignments(write_file(text)).genomes == (genome, "a")


def test_read_assignments_checks_margin_row_across_blocks(write_file, monkeypatch):
    monkeypatch.setattr("domsieve.formats.table._BLOCK_BYTES", 1)
    assert read_assignments(write_file("genome,x,y\na,1,2\nb,1,0\nAll,2,2\n")).genomes == ("a", "b")
    with pytest.raises(InputError, match="line 4: this row could hold totals"):
        read_assignments(write_file("genome,x,y\na,1,2\nb,1,0\nAll,9,7\n"))
