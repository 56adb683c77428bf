"""Any damage to a good file gives a result or our input error. FUZZ_ROUNDS=5000 looks harder."""

import gzip
import io
import os
import random
import re
from contextlib import suppress

import pytest
from Bio import AlignIO

import domsieve
from domsieve.formats.inputs import collect_inputs
from tests.formats.assignments.test_matrix import PIRATE, PROTEINORTHO
from tests.formats.test_fasta import GENBANK
from tests.formats.test_text import make_workbook
from tests.helpers import ROOT

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "25"))
WORDS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'#(),-./0:;=>?[]\\{}\xe9\x0c\x1c"),
    *(b"", b"NA", b"nan", b"inf", b"-1", b"1e999", b"9" * 30, b"9" * 5000, b"\n\n", b"\n//\n"),
    *(letter.encode() for letter in "é²٣\N{NO-BREAK SPACE}\N{LINE SEPARATOR}\ufeff"),
]


def read_sample(name):
    data = (ROOT / "test-data" / name).read_bytes()
    return gzip.decompress(data) if name.endswith(".gz") else data


def format_alignment(format):
    alignment = AlignIO.read(ROOT / "test-data/motifs/PS00302.fasta", "fasta")[:3, :80]
    for number, record in enumerate(alignment):
        record.id, record.annotations = f"seq{number}", {"molecule_type": "protein"}
    AlignIO.write(alignment, text := io.StringIO(), format)
    return text.getvalue().encode()


SAMPLES = {
    "read_proteins": [read_sample("folds/alder.faa"), GENBANK.encode()],
    "read_assignments": [
        PIRATE.encode(),
        PROTEINORTHO.encode(),
        b'Gene,Non-unique Gene name,QC,a,b\nx,,,"p" "q",\ny,,,r,s\n',
        b"sample_id,Total,x,y\na,1,1,0\nb,3,1,2\n",
        b"source:/x\t1_a.faa\t2_b.faa\na.gbk\t1\t0\nb.gbk\t1\t1\n",
        b"# gene name KO thrshld score E-value KO definition\n* p K00001 9.0 45.7 2e-35 a b\n  q K00002 - 2.4 0.1 c\n",
        b"#query\tseed_ortholog\tevalue\teggNOG_OGs\ttax_ceiling\np\t1.x\t1e-50\tP53@2|A-1,P53@7|H-1\tEukaryota\n",
        "genome,family\r\n\u00e9,x\r\n".encode("utf-16"),
        make_workbook(hits=[["family", "a", "b"], ["x", 1, 2]]),
    ],
    "read_trees": [
        read_sample("example_tree.nwk"),
        b"#NEXUS\nbegin taxa; taxlabels a 'b c' d; end;\nbegin trees; translate 1 a, 2 'b c', 3 d;\n"
        b"tree t = [&U] ((1:1,2:2)95:1,3:4);\nend;\n",
    ],
    "read_gene_trees": [
        b"((a:1[&&NHX:S=oak],b:2[&&NHX:S=elm])9:1[&&NHX:D=N],c:1[&&NHX:S=oak])F1;\n(d,e)F2;\n",
        b"OG0000001: ((a:1,b:1)n1:1,c:1)n0;\n",
    ],
    "read_alignments": [
        *map(format_alignment, ("fasta", "clustal", "stockholm", "phylip", "phylip-sequential", "nexus")),
        b"x.msf MSF: 4 Type: P Check: 0 ..\n Name: a Len: 4\n Name: b Len: 4\n//\n\n  1  4\na MK WL\nb ~K W.\n",
        b">ss_pred\nCCH\n>a\nMKW\n>b\nM-llW\n>c\nkM-W\n",
        b">a\nMK..W\n>b\nM-llW\n",
        b"# STOCKHOLM 1.0\n#=GF ID x\n#=GF AU domsieve\n#=GS a OS oak\n#=GS b OS elm\na MKW\nb M-W\n//\n" * 2,
    ],
    "read_classification": [
        read_sample("structures/classes.tsv"),
        read_sample("retrieval/classified.fa")[:900],
        b"protein_a,protein_b,related\na,b,yes\nb,c,no\n",
        b"1oaiA00 1 10 8 10 1 1 1 1 1 59 1.000\n1go5A00 1 10 8 10 1 1 1 1 2 69 999.000\n",
    ],
    "read_clustering": [
        read_sample("families/clusters.tsv"),
        read_sample("families/single_linkage.txt"),
        b"a\ta\na\tb\nc\tc\n",
        PIRATE.encode(),
        PROTEINORTHO.encode(),
        b">Cluster 0\n0\t50aa, >a... *\n1\t48aa, >b... at 90.00%\n",
        b"Orthogroup\toak\telm\nOG0000000\ta, b\tc\nOG0000001\t\td\n",
    ],
    "read_motifs": [
        read_sample("motifs/truth.tsv"),
        b"C-x(2,4)-[DE]-{P}-H.\n<M-x-K>\n",
        b"ID   A; PATTERN.\nPA   C-x(2)-\nPA   [DE]-H.\n//\n",
    ],
    "read_species": [read_sample("orthologs/plant_species.tsv")],
    "read_genes": [b'"protein","gene"\n"a","g"\n"b","g, h"\n', b">a pep gene:g\nMKW\n"],
    "read_completeness": [
        read_sample("assign/checkm2.tsv"),
        b"-----------\n  Bin Id   Marker lineage   Completeness\n-----------\n  a   root (UID1)   97.5\n-----------\n",
    ],
    "read_classes": [
        read_sample("audit/classes.tsv"),
        b"PF00001\tCL0192\tGPCR_A\t7tm_1\treceptor\nPF00002\t\t\t7tm_2\treceptor\n",
        b"# STOCKHOLM 1.0\n#=GF ID   a\n#=GF AC   PF00001.2\n#=GF TP   Domain\n//\n",
        b"46457\tcf\ta.1\t-\tGlobin-like\n46458\tsf\ta.1.1\t-\tGlobin-like\n",
    ],
    "read_sources": [read_sample("audit/sources.tsv")],
    "read_structures": [
        b"".join(re.findall(rb"(?m)^ATOM.*\n", read_sample("structures/models/1zaa1.pdb"))[:20]),
        b"data_x\nloop_\n"
        + b"".join(re.findall(rb"(?m)^(?:_atom_site\.|ATOM).*\n", read_sample("structures/models/1A7G.cif.gz"))[:45]),
    ],
    "read_fold_library": [read_sample("structures/library_v1.zip")],
    "manifest": [b"name\tpath\noak\toak.faa\nelm\tdataset_1.dat\n"],
}


def mutate_bytes(data, rng):
    """After a few edits to its bytes, words or lines."""
    for _ in range(rng.randint(1, 3)):
        parts = re.findall(rng.choice([rb"(?s).{1,3}", rb"[\w.]+|\W", rb".*\n|.+"]), data) or [b""]
        index = rng.randrange(len(parts))
        before, part, after = b"".join(parts[:index]), parts[index], b"".join(parts[index + 1 :])
        word = rng.choice(WORDS)
        data = rng.choice(
            [
                *(before + new + after for new in (word, word + part, b"", part * 2, rng.choice(parts))),
                *(before, after, data.replace(part, word[:30])),
            ]
        )
    return data


@pytest.mark.filterwarnings("ignore::Bio.BiopythonParserWarning")
@pytest.mark.parametrize("reader", SAMPLES)
def test_readers_survive_mutated_files(write_file, reader):
    read = (lambda path: collect_inputs([], path)) if reader == "manifest" else getattr(domsieve, reader)
    rng = random.Random(1)
    for data in SAMPLES[reader]:
        read(write_file(data))
        for _ in range(ROUNDS):
            with suppress(domsieve.InputError):
                read(write_file(mutate_bytes(data, rng)))


@pytest.mark.parametrize("reader", sorted(SAMPLES.keys() - {"manifest", "read_fold_library"}))
def test_readers_reject_truncated_gzip(write_file, reader):
    with pytest.raises(domsieve.InputError, match="compressed data is corrupt or truncated"):
        getattr(domsieve, reader)(write_file(gzip.compress(SAMPLES[reader][0])[:-5]))
