import gzip

import pytest
from Bio import SeqIO

from domsieve import DomsieveWarning, InputError, read_assignments, read_genes, read_proteins
from domsieve.formats.inputs import collect_inputs
from tests.clustering.helpers import PROTEOMES

GENBANK = """\
LOCUS       NODE_1_length_283141_cov_27.6228283141 bp   DNA linear
FEATURES             Location/Qualifiers
     CDS             1..9
                     /locus_tag="T_1"
                     /product="first kinase"
                     /protein_id="WP_1.1"
                     /translation="MK
                     V"
     CDS             10..18
                     /locus_tag="T_2"
                     /pseudo
     CDS             19..27
                     /locus_tag="T_3"
                     /protein_id="Prokka:T_3"
                     /translation="MLW"
ORIGIN
        1 atgaaagtta tgaaagttat gctgtgg
//
"""


def test_read_proteins_matches_biopython():
    proteins = read_proteins(PROTEOMES)
    expected = []
    for path in PROTEOMES:
        with path.open() as file:
            expected += [(record.id, path.stem, str(record.seq)) for record in SeqIO.parse(file, "fasta")]
    assert list(zip(proteins.names, proteins.genomes, proteins.sequences, strict=True)) == sorted(expected)


@pytest.mark.parametrize(
    "content",
    [
        ">a first\nMKV\nLW\n>b\nMX",
        "\ufeff>b\r\nMX\r\n\r\n>a\r\nmkvlw*\r\n",
        "My proteins\n> a\n  1 MK-V\n;a comment\n  4 L.W\n>b\nMX \n",
        ">a caf\xe9\nMKVLW\n>b\nMX\n>a\nMKVLW\n".encode("latin-1"),
        gzip.compress(b">a\nMKVLW\n>b\nMX\n>empty\n"),
    ],
)
def test_read_proteins_reads_file_variants(write_file, content):
    proteins = read_proteins(write_file(content))
    assert (proteins.names, proteins.sequences, proteins.lengths.tolist()) == (["a", "b"], ["MKVLW", "MX"], [5, 2])


def test_read_proteins_parses_genes_stops_and_empty_records(write_file):
    proteins = read_proteins({"x": write_file(">a pep gene:G1 more\nMK*V\n>b\nM\n>c\n"), "y": write_file("", "y")})
    assert (proteins.rows["gene"].to_pylist(), proteins.sequences) == (["G1", None], ["MKXV", "M"])
    assert list(proteins.notes.values()) == ["y", "1: c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no sequences"),
        ("a\tb\t1e-5\n", "not FASTA"),
        ("MKV\n>a\nMK\n", "residues above the first header"),
        (">a\nMK\nV\n>\nMK\n", "line 4: the header has no identifier"),
        (">a\nMK\n>b\nMK>c\nMK\n", "line 3: the sequence of b holds '>'"),
        (">a\nMK\n>a\nMV\n", "different sequences share the identifier a"),
        (">a\n" + "ACGT" * 20, "nucleotide"),
    ],
)
def test_read_proteins_rejects_invalid_fasta(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_proteins(write_file(content))


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("MULTISPECIES: [FeFe] hydrogenase [[Clostridium] scindens]", "[FeFe] hydrogenase"),
        (
            "RNA 3'-terminal phosphate cyclase OS=Aquifex aeolicus OX=224324 GN=rtcA",
            "RNA 3'-terminal phosphate cyclase",
        ),
        ("pep chromosome:R64:I:1:9:1 gene:Y1 description:Actin [Source:SGD;Acc:S1]", "Actin"),
        ("pep chromosome:R64:I:1:9:1 gene:Y1", None),
        ("[gene=gyrA] [protein=DNA gyrase subunit A] [protein_id=WP_1.1] [gbkey=CDS]", "DNA gyrase subunit A"),
        ("# 54326 # 56317 # 1 # ID=1_50;partial=00", None),
        ("sigma\tfactor\r", "sigma factor"),
        ("", None),
    ],
)
def test_read_proteins_extracts_product(write_file, description, expected):
    assert read_proteins(write_file(f">p {description}\nMKV\n")).rows["product"].to_pylist() == [expected]


def test_read_proteins_keeps_positions_of_dot_stops(write_file):
    assert read_proteins(write_file(">a\nMK.V.\n>b\nMKV\n")).sequences == ["MKXV", "MKV"]
    assert read_proteins(write_file(">a\nMK.V\n>b\nMKLV\n")).sequences == ["MKXV", "MKLV"]
    assert read_proteins(write_file(">a\nMK.V\n>b\nMK-LV\n")).sequences == ["MKXV", "MKLV"]


@pytest.mark.parametrize("content", [">a\nMK.V\n>b\nM-LV\n", ">a\nMK..V\n>b\nM..LV\n"])
def test_read_proteins_removes_dot_gaps_from_alignment(write_file, content):
    assert read_proteins(write_file(content)).sequences == ["MKV", "MLV"]


@pytest.mark.parametrize("placeholder", ["Sequence unavailable", "No sequence available", "NA", "None"])
def test_read_proteins_skips_placeholder_records(write_file, placeholder):
    proteins = read_proteins(write_file(f">a\nMKV\n>b\n{placeholder}\n"))
    assert (proteins.names, list(proteins.notes.values())) == (["a"], ["1: b"])


@pytest.mark.parametrize(
    "headers",
    [
        ("a gene=G1", "b gene=G1", "c gene=G2"),
        ("a [gene=tuf] [locus_tag=T1]", "b [gene=tuf] [locus_tag=T1]", "c [gene=tuf] [locus_tag=T2]"),
        ("a pacid=1 locus=L1", "b pacid=2 locus=L1", "c pacid=3 locus=L2"),
        ("a name=x; parent=FBgn1,FBtr1;", "b name=y; parent=FBgn1,FBtr2;", "c name=z; parent=FBgn2,FBtr3;"),
        ("XP_1.1 [gene=inv1]", "XP_2.1 [gene=inv1]", "XP_3.1 [gene=inv2]"),
        ("g1.t1", "g1.t2", "g2.t1"),
        ("DN1_c0_g1_i1.p1", "DN1_c0_g1_i2.p1", "DN1_c0_g2_i1.p1"),
        ("FUN_1-T1", "FUN_1-T2", "FUN_2-T1"),
        ("AT1G01010.1", "AT1G01010.2", "AT1G01020.1"),
        ("sp|P1-2|A_HUMAN", "sp|P1|A_HUMAN", "sp|P2|B_HUMAN"),
        ("XP_1.1 titin isoform X1 [Mus]", "XP_2.1 titin isoform X2 [Mus]", "XP_3.1 actin isoform X1 [Mus]"),
    ],
)
def test_read_proteins_groups_isoforms(write_file, headers):
    genes = read_proteins(write_file("".join(f">{header}\nMKV\n" for header in headers))).rows["gene"].to_pylist()
    assert genes[0] is not None
    assert genes[0] == genes[1] != genes[2]


@pytest.mark.parametrize(
    "headers",
    [
        ("a [gene=tnpA]", "b [gene=tnpA]"),
        ("WP_1.1", "WP_1.2"),
        ("a gene=NA", "b gene=NA"),
        ("XP_1.1 a isoform X1", "XP_2.1 a isoform X1"),
    ],
)
def test_read_proteins_keeps_paralogues_apart(write_file, headers):
    proteins = read_proteins(write_file("".join(f">{header}\nMKV\n" for header in headers)))
    assert proteins.rows["gene"].to_pylist() == [None, None]


def test_read_assignments_takes_genes_from_identifiers(write_file):
    assert read_assignments(write_file("protein,family\ng1.t1,x\ng1.t2,x\n")).rows["gene"].to_pylist() == ["g1", "g1"]


def test_read_proteins_reads_genbank(write_file):
    rows = read_proteins(write_file(GENBANK)).rows.select(["protein", "sequence", "gene", "product"])
    assert [list(row.values()) for row in rows.to_pylist()] == [
        ["T_3", "MLW", "T_3", None],
        ["WP_1.1", "MKV", "T_1", "first kinase"],
    ]
    assert read_genes(write_file(GENBANK))["gene"].to_pylist() == ["T_1", "T_3"]
    with pytest.raises(InputError, match="truncated"):
        read_proteins(write_file(GENBANK[:-20]))
    with pytest.raises(InputError, match="no CDS with a translation"):
        read_proteins(write_file(GENBANK.replace("CDS ", "gene")))


@pytest.mark.parametrize(
    ("name", "count"), [("GCF_000026905.1_ASM2690v1_genomic.gbff.gz", 905), ("PROKKA_12132021.gbk.gz", 899)]
)
def test_read_proteins_reads_published_genbank(shared_data, name, count):
    assert len(read_proteins(shared_data / "genomes/strains" / name)) == count


def test_read_proteins_derives_genome_names(write_file):
    path = write_file(">a\nMKV\n", "GCF_000005845.2/protein.faa")
    assert read_proteins(path).genomes == ["GCF_000005845.2"]
    assert read_proteins(collect_inputs([], write_file(f"B_subtilis.faa\t{path}\n"))).genomes == ["B_subtilis"]


@pytest.mark.parametrize(
    ("identifier", "expected"),
    [("Zm00001eb000010_P002", "Zm00001eb000010"), ("ENSP01.1|ENST01.2|ENSG01.7|-|-|A-201|A|3", "ENSG01.7")],
)
def test_read_proteins_infers_gene_from_database_identifier(write_file, identifier, expected):
    assert read_proteins(write_file(f">{identifier}\nMKL\n")).rows["gene"].to_pylist() == [expected]


LOCATED_HEADERS = [
    "lcl|C1.1_prot_A1.1_1 [gene=Adh1] [location=join(100..400,700..900)]",
    "lcl|C1.1_prot_A2.1_2 [gene=Adh1] [location=join(300..400,700..1200)]",
    "lcl|C1.1_prot_A3.1_3 [gene=Adh1] [location=complement(1197..>2000)]",
    "lcl|C2.1_prot_A4.1_4 [gene=Adh1] [location=100..900]",
]


def test_read_proteins_splits_gene_symbol_by_location(write_file):
    proteins = read_proteins(write_file("".join(f">{header}\nMKV\n" for header in LOCATED_HEADERS)))
    assert proteins.rows["gene"].to_pylist() == ["Adh1", "Adh1", "Adh1#2", "Adh1#3"]


def test_read_assignments_splits_gene_symbol_across_blocks(write_file, monkeypatch):
    monkeypatch.setattr("domsieve.formats.table._BLOCK_BYTES", 10)
    columns = " - ADH_N PF08240.1 1e-9 50.0 0.1 1e-9 50.0 0.1 1.0 1 0 0 1 1 1 1 "
    path = write_file("".join(header.replace(" ", columns, 1) + "\n" for header in LOCATED_HEADERS))
    genes = read_assignments(path, format="hmmsearch").rows["gene"].to_pylist()
    assert sorted(genes) == ["Adh1", "Adh1", "Adh1#2", "Adh1#3"]


def test_read_proteins_splits_genbank_symbol_by_location(write_file):
    content = GENBANK.replace('locus_tag="T_1"', 'gene="Tnp1"').replace('locus_tag="T_3"', 'gene="Tnp1"')
    assert sorted(read_proteins(write_file(content)).rows["gene"].to_pylist()) == ["Tnp1", "Tnp1#2"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["run1/Ecoli.faa", "run2/Ecoli.faa"], ["run1_Ecoli", "run2_Ecoli"]),
        (["run1/proteins.faa", "run2/proteins.faa"], ["run1", "run2"]),
        (["K12/prokka.faa", "O157/prokka.faa"], ["K12", "O157"]),
    ],
)
def test_read_proteins_disambiguates_equal_file_names(write_file, names, expected):
    assert read_proteins([write_file(">a\nMKV\n", name) for name in names]).genomes == expected


def test_read_proteins_warns_of_spelling_variants(write_file):
    with pytest.warns(DomsieveWarning, match="'E_coli' and 'e coli' look like one name"):
        read_proteins([write_file(">a\nMKV\n", name) for name in ("E_coli.faa", "e coli.faa")])
