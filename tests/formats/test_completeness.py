import pytest

from domsieve import InputError, read_completeness

RULE = "-" * 70 + "\n"
CHECKM = (
    f"[2024-01-01 10:00:00] INFO: CheckM v1.2.2\n{RULE}"
    "  Bin Id      Marker lineage      # genomes   0    5+   Completeness   Contamination  \n"
    f"{RULE}  bin 1    k__Bacteria (UID203)     5449      3    0       97.50           0.00      \n"
    f"  001          root (UID1)          5656      40   0       40.00           1.20      \n{RULE}"
)


@pytest.mark.parametrize(
    "content",
    [
        "Name\tCompleteness\tContamination\tCompleteness_Model_Used\nbin 1\t97.5\t0\tNeural Network\n001\t40\t1\tx\n",
        "Bin Id\tMarker lineage\t# genomes\tCompleteness\nbin 1\troot (UID1)\t5\t97.50\n001\troot (UID1)\t5\t40.00\n",
        CHECKM,
        "Name\tCompleteness_Specific\tContamination\nbin 1\t97.5\t0\n001\t40\t1\n",
        "\ufeffMy bins;\r\nCompleteness (%);Genome\r\n97,5;bin 1\r\n40;001\r\n;unknown\r\n",
        "bin 1\t0.975\n001\t0.4\n",
        "bin 1,97.5,\n001,40,\n",
    ],
)
def test_read_completeness_reads_report_variants(write_file, content):
    assert read_completeness(write_file(content)) == {"bin 1": 0.975, "001": 0.4}


def test_read_completeness_rounds_fractions(write_file):
    assert read_completeness(write_file("a\t97.53\n")) == {"a": 0.9753}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Name\tContamination\tGC\na\t1\t50\n", "no column is called Completeness"),
        ("Name\tCompleteness\na\t90\na\t80\n", "more than one completeness is given for a"),
        ("Name\tCompleteness\na\t2500\n", "not a percentage"),
        ("Completeness\tContamination\n90\t1\n", "no column is named as the genome"),
        ("Name\tCompleteness\n", "gives no genome a completeness"),
    ],
)
def test_read_completeness_rejects_invalid_table(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_completeness(write_file(content))


@pytest.mark.parametrize(("cell", "expected"), [("99%", 0.99), ("97,5 %", 0.975), ("1%", 0.01)])
def test_read_completeness_accepts_percent_sign(write_file, cell, expected):
    assert read_completeness(write_file(f"Name\tCompleteness\na\t{cell}\n")) == {"a": expected}
