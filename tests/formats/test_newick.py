import dendropy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domsieve import (
    InputError,
    Tree,
    format_newick,
    parse_newick,
    read_gene_trees,
    read_species,
    read_trees,
    write_tree,
)
from tests.helpers import AWKWARD_NAMES


def make_star_tree(names):
    return Tree.from_parents([-1] + [0] * len(names), [1.0] * (len(names) + 1), ["", *names])


@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1), min_size=2, unique=True))
def test_format_newick_round_trips_any_name(names):
    assert parse_newick(format_newick(make_star_tree(names))).leaf_names == tuple(sorted(names))


def test_format_newick_is_read_by_dendropy():
    names = [*AWKWARD_NAMES, "a{b}", "a\\b"]
    expected = dendropy.Tree.get(data=format_newick(make_star_tree(names)), schema="newick", preserve_underscores=True)
    assert sorted(expected.taxon_namespace.labels()) == sorted(names)


@given(st.text("(),:;[]'\" ab1.#\n"))
def test_parse_newick_raises_only_input_error(text):
    try:
        tree = parse_newick(text)
    except InputError:
        return
    assert format_newick(parse_newick(format_newick(tree))) == format_newick(tree)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("((a:1[&&NHX:S=x],b:2)95/100:1[7],c:1e-3):0.0;", "(c:0.001,(a:1,b:2)95/100:1);"),
        ("# made by Count\n(([T0]a,\n[T1]b)[U1] '100.0:g__X; s__Y',c)", "(c,(a,b)'100.0:g__X; s__Y');"),
        ("#NEXUS begin taxa; taxlabels a b; end; begin trees; tree t=(2,1); end;", "(a,b);"),
        ("\ufeff( E coli ,\r\n O'Brien );\r\n", "('E coli','O''Brien');"),
        (
            "#NEXUS\n[it's; a note]\nbegin taxa; taxlabels a 'b c'; end;\nBEGIN TREES;\n"
            "Translate\n 1 a,\n 2 'b c',\n 3 d\n;\n tree 'my tree' = [&U] ((1:1,2:2)3:1,3:4);\nEND;",
            "(d:4,(a:1,'b c':2)3:1);",
        ),
    ],
)
def test_read_trees_accepts_dialects(write_file, text, expected):
    assert [format_newick(tree) for tree in read_trees(write_file(text))] == [expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((a,b),\n(c,d", "line 2: the tree ends before"),
        ("(a,b));", "unexpected in the tree"),
        ("(a:1,b:x);", "'x' is not a branch length"),
        ("(a:0,5,(b:1,25,c:0,1e-3):0,75);", "decimal commas"),
        ("(a,b[);", "is not closed"),
        ("#NEXUS begin trees; translate 1 E coli, 2 b; tree t=(1,2); end;", "'1 E coli' in TRANSLATE"),
        ("(a,,b);", "no name"),
        (">a\nMKV", "must begin with"),
        ("", "no tree"),
    ],
)
def test_read_trees_rejects_malformed_tree(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_trees(write_file(text))


@pytest.mark.parametrize(
    ("name", "leaves", "rooted"),
    [
        ("bats.nex", 658, True),
        ("count_with_comments.tre", 269, True),
        ("gtdb_ar53_r207.nw", 3412, True),
        ("iqtree.contree", 296, False),
        ("iqtree.treefile", 296, False),
        ("itol_tree_of_life.nwk", 191, True),
        ("ncbi_commontree.phy", 56, True),
        ("orthofinder_SpeciesTree_rooted.txt", 4, True),
    ],
)
def test_read_trees_reads_published_trees(shared_data, name, leaves, rooted):
    (tree,) = read_trees(shared_data / "formats/trees" / name)
    assert (len(tree.leaves), tree.rooted) == (leaves, rooted)


@pytest.mark.parametrize(
    "blocks",
    [
        "begin trees; translate 1 a, 2 b, 3 c; tree t=(1,(2,3)); end; begin trees; translate 1 c, 2 a, 3 b;"
        "tree * u [&lnP=-1] = [&R] (1,(2,3)); end;",
        "begin trees; translate 'k 1' a, k_2 b; tree t=(k_1,('k 2',c)); end;",
        "begin trees; translate 1 a; tree t=(1,(2,3)); end;",
        "begin trees; translate x c; tree t=(a,(b,x)); end; begin trees; tree u=(3,(1,2)); end;",
    ],
)
def test_read_trees_translates_nexus_like_dendropy(write_file, blocks):
    text = f"#NEXUS\nbegin taxa; dimensions ntax=3; taxlabels a b c; end;\n{blocks}"
    expected = [
        parse_newick(item.as_string("newick", suppress_rooting=True))
        for item in dendropy.TreeList.get(data=text, schema="nexus")
    ]
    assert list(map(format_newick, read_trees(write_file(text)))) == list(map(format_newick, expected))


def test_read_trees_reads_utree_as_unrooted(write_file):
    trees = read_trees(write_file("#NEXUS begin trees; utree t=(a,(b,c)); tree u=(a,(b,c)); end;"))
    assert [tree.rooted for tree in trees] == [False, True]


def test_read_gene_trees_rejects_duplicate_leaves(write_file):
    path = write_file("(a,b,a);")
    assert read_trees(path)[0].leaf_names == ("a", "a", "b")
    with pytest.raises(InputError, match="several leaves are named a"):
        read_gene_trees(path)


def test_read_species_reads_nhx_tags(write_file):
    path = write_file("((a:1[&&NHX:GN=x:S=oak:D=N],b[&&NHX:S=elm]:1)[&&NHX:S=trees],c[&&NHX:OS=ash]);")
    assert read_species(path).rows.select(["protein", "species"]).to_pydict() == {
        "protein": ["a", "b"],
        "species": ["oak", "elm"],
    }
    with pytest.raises(InputError, match="does not say which species"):
        read_species(write_file("(a,b);"))


def test_write_tree_keeps_trifurcating_root(tmp_path):
    write_tree(parse_newick("[&R](a:1,b:1,c:9);"), tmp_path / "tree")
    assert read_trees(tmp_path / "tree")[0].rooted


def test_read_gene_trees_names_orthofinder_trees_by_orthogroup(write_file):
    trees = read_gene_trees(write_file("OG0000007: ((a:1,b:1)n1:1,c:1)n0;\nOG0000009: (d:1,e:1)n0;\n"))
    assert {name: set(tree.leaf_names) for name, tree in trees.items()} == {
        "OG0000007": set("abc"),
        "OG0000009": set("de"),
    }
