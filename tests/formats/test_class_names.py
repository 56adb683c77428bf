import pytest

from domsieve import InputError, read_class_names

ECOD = (
    "#ECOD version develop291\n#uid\tecod_domain_id\tmanual_rep\t{}\tarch_name\tx_name\th_name\tt_name\tf_name\n"
    '1\te1aaaA1\tAUTO\t1.1.1\tbeta barrels\t"barrel"\t"RIFT"\t"protease"\tF_UNCLASSIFIED\n'
    '2\te1bbbA1\tAUTO\t386.1.1\tfew\tNO_X_NAME\tNO_H_NAME\t"finger"\tF_UNCLASSIFIED\n'
)
ECOD_NAMES = {"1": "barrel", "1.1": "RIFT", "386": "finger", "386.1": "finger"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "# dir.des\n1\tcf\tc.52\t-\tNuclease-like\n2\tfa\tc.52.1.18\t-\tHjc\n3\tdm\tc.52.1.18\t-\tA protein\n",
            {"c.52": "Nuclease-like", "c.52.1.18": "Hjc"},
        ),
        (
            "# names\r\n1.10.10    1aaaA00    :Repressor, subunit A\r\n1.10.10.160    1bbbA02    :\r\n",
            {"1.10.10": "Repressor, subunit A"},
        ),
        (ECOD.format("f_id"), ECOD_NAMES),
        (ECOD.format("t_id"), ECOD_NAMES),
        ("\ufeffa.3\tCytochrome c\n", {"a.3": "Cytochrome c"}),
        ('a.3,"Cytochrome c, monodomain"\n', {"a.3": "Cytochrome c, monodomain"}),
    ],
)
def test_read_class_names_parses_each_format(write_file, content, expected):
    assert read_class_names(write_file(content)) == expected


@pytest.mark.parametrize("content", ["", ">a\nMKV\n"])
def test_read_class_names_rejects_other_files(write_file, content):
    with pytest.raises(InputError, match="no class names"):
        read_class_names(write_file(content))
