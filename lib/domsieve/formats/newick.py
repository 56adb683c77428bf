"""Newick, NHX and NEXUS trees, read and written without recursion and with names kept verbatim.

Biopython's parsers are not used because they recurse on NEXUS, and ignore syntax errors that change a name.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from domsieve.core.tree import Tree
from domsieve.errors import InputError, format_list
from domsieve.formats.inputs import Inputs, name_inputs
from domsieve.formats.text import PathLike, Text

_TOKENS = re.compile(
    r"""\s*(?:
        (?P<comment> \[ (?:[^\[\]]++ | \[[^\]]*+\])*+ \] )
      | (?P<unclosed> \[ ) [\s\S]*
      | '(?P<quoted> (?:[^'] | '')* )' (?=\s*(?:[\[(),:;=]|$) | \s)
      | "(?P<double_quoted> [^"]* )" (?=\s*[\[(),:;])
      | (?P<mark> [(),:;] )
      | (?P<word> [^\s(),:;\[\]'][^\s(),:;\[\]]* (?:[ \t]+ [^\s(),:;\[\]'][^\s(),:;\[\]]*)* )
      | (?P<invalid> '+ | \S )
    )""",
    re.VERBOSE,
)
_MAX_BRANCH_LENGTH = 1e100  # sums of longer ones could overflow
_NEEDS_QUOTES = re.compile(r"""[\s(),:;\[\]{}\\'"=#]""")
_NOT_IN_NHX = re.compile(r"""[\s(),:;\[\]'"=]""")
_BEGINS_TREE = re.compile(
    rb"(?:\s*+(?:#[^\n]*+|\[[^\]]*+\]))*+\s*(?:(?:[\w.]*OG\d+: *)?\(|[^\s,;>]+;[ \r]*$)", re.MULTILINE
)
# OrthoFinder 3 writes all gene trees to one file, each after its orthogroup.
_ORTHOFINDER_TREE = re.compile(r"(?m)^((?:N\d+\.H)?OG\d+): *(\(.*\))[^()\n]*;")
_NHX_SPECIES = re.compile(r"\[&&NHX(?::[^:\]]*)*?:S=([^:\]]+)")
_DECIMALS = re.compile(r"\d+([eE][-+]?\d+)?")
_LONE_LEAF = re.compile(r"[^\s(),:]+( : \S+)?")
_NEXUS_TREES = re.compile(rb"\s*#NEXUS.*?\bbegin\s+trees\b", re.IGNORECASE | re.DOTALL)
_ALLOWED_SUCCESSORS = {
    "(": {"(", "name", ":", ",", ")"},
    ",": {"(", "name", ":", ",", ")"},
    ")": {"name", ":", ",", ")"},
    "name": {":", ",", ")"},
    ":": {"length"},
    "length": {",", ")"},
}


class _Token(NamedTuple):
    kind: str
    text: str
    offset: int


class TaggedTree(Protocol):
    """A named tree with NHX tags for each node."""

    @property
    def name(self) -> str: ...
    @property
    def tree(self) -> Tree: ...
    @property
    def tags(self) -> Sequence[Mapping[str, str]]: ...


def is_tree_file(text: Text) -> bool:
    """Test whether `text` begins like a Newick, NHX or NEXUS tree file."""
    return bool(_BEGINS_TREE.match(text.data) or _NEXUS_TREES.match(text.data))


def read_gene_trees(inputs: Inputs) -> dict[str, Tree]:
    """Read gene trees from Newick, NHX or NEXUS files, each with one or more trees.

    A single tree is named after its file. Several trees in one file are named by their root labels, or else numbered.
    A tree whose root has three or more children is unrooted, even without branch lengths, unless marked ``[&R]``.

    Args:
        inputs: A path, several paths, or a mapping of names to paths.

    Returns:
        The trees by name, in sorted order.

    Raises:
        InputError: A tree is malformed, or a tree name or a leaf name within a tree is repeated.
    """
    trees_by_name: dict[str, Tree] = {}
    for file in name_inputs(inputs):
        parser = _Parser(file.read(), is_gene_tree=True)
        trees = parser.parse_trees()
        names = [tree.names[0] for tree in trees]
        if len(trees) == 1 and not parser.labelled_tree_count:
            names = [file.name]
        elif len(set(names)) < len(names) or not all(names):
            names = [f"{file.name}_{number:0{len(str(len(trees)))}}" for number in range(1, len(trees) + 1)]
        if repeated := sorted(trees_by_name.keys() & names):
            raise InputError(f"{file.label}: another tree is called {format_list(repeated)}. Make the names unique.")
        trees_by_name.update(zip(names, trees, strict=True))
    return dict(sorted(trees_by_name.items()))


def read_trees(path: PathLike) -> list[Tree]:
    """Read every tree of a Newick, NHX or NEXUS file. Leaf names may repeat, as in taxonomies.

    Args:
        path: The file, which may be compressed.

    Returns:
        The trees, in file order.

    Raises:
        InputError: The file has no tree, or a malformed one.
    """
    return _Parser(Text.read(path)).parse_trees()


def parse_leaf_species(text: Text) -> list[tuple[str, str]]:
    """Return the name and the species of each leaf that has an NHX `S` tag."""
    parser = _Parser(text, is_gene_tree=True)
    parser.parse_trees()
    return [(leaf, tag[1]) for leaf, comment in parser.comments if (tag := _NHX_SPECIES.search(comment))]


def write_tree(tree: Tree, path: PathLike) -> None:
    """Write a tree as one line of Newick.

    Args:
        tree: The tree. If it is rooted at a node with three children, it is marked ``[&R]``.
        path: The output file.
    """
    # Three children at the top would otherwise be read as an unrooted tree.
    mark = "[&R]" if tree.rooted and tree.child_counts[0] == 3 else ""
    Path(path).write_text(mark + format_newick(tree) + "\n", encoding="utf-8")


def parse_newick(newick: str) -> Tree:
    """Parse the first tree of a string.

    Args:
        newick: Newick, NHX or NEXUS text.

    Returns:
        The tree, with its children in canonical order.

    Raises:
        InputError: `newick` has no tree, or a malformed one.

    >>> parse_newick("(('E. coli':1,B_subtilis:2)95/100:1,yeast:3);").leaf_names
    ('yeast', 'B_subtilis', 'E. coli')
    """
    return _Parser(Text("Newick text", newick.encode())).parse_trees()[0]


def write_nhx(trees: Iterable[TaggedTree], path: PathLike) -> None:
    """Write trees in NHX format, one per line, with each tree's name as its root label.

    Args:
        trees: Tagged trees, such as the values of `Orthologs.trees`.
        path: The output file.
    """
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        for tagged in trees:
            labelled = replace(tagged.tree, names=(tagged.name, *tagged.tree.names[1:]))
            mark = "[&R]" if labelled.rooted and labelled.child_counts[0] > 2 else ""
            file.write(mark + format_newick(labelled, tagged.tags) + "\n")


def format_newick(tree: Tree, tags: Sequence[Mapping[str, str]] = ()) -> str:
    """Format a tree as Newick or NHX.

    Args:
        tree: The tree.
        tags: NHX tags for each node. Without them, the result is plain Newick.

    Returns:
        One line that ends in a semicolon.

    >>> format_newick(parse_newick("(('E. coli':1,b:2)95:1.5,c:3);"))
    "(c:3,('E. coli':1,b:2)95:1.5);"
    """
    labels = [
        _quote_name(name) + ("" if math.isnan(length) else f":{length:.10g}")
        for name, length in zip(tree.names, tree.lengths.tolist(), strict=True)
    ]
    for node, node_tags in enumerate(tags):
        labels[node] += _format_nhx_comment(node_tags)
    parts, open_nodes = [], list[int]()
    for node, parent in enumerate(tree.parents.tolist()):
        while open_nodes and open_nodes[-1] != parent:
            parts.append(")" + labels[open_nodes.pop()])
        if node > parent + 1:
            parts.append(",")
        if tree.child_counts[node]:
            open_nodes.append(node)
        parts.append("(" if tree.child_counts[node] else labels[node])
    return "".join([*parts, *(")" + labels[node] for node in reversed(open_nodes)), ";"])


def _format_nhx_comment(tags: Mapping[str, str]) -> str:
    # NHX has no way to quote a value.
    return "[&&NHX" + "".join(f":{tag}={_NOT_IN_NHX.sub('_', value)}" for tag, value in tags.items()) + "]"


def _quote_name(name: str) -> str:
    return "'" + name.replace("'", "''") + "'" if _NEEDS_QUOTES.search(name) else name


@dataclass
class _Nodes:
    parents: list[int] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    comments: dict[int, str] = field(default_factory=lambda: defaultdict(str))

    def add(self, parent: int) -> int:
        self.parents.append(parent)
        self.lengths.append(math.nan)
        self.names.append("")
        return len(self.names) - 1


class _Parser:
    def __init__(self, text: Text, *, is_gene_tree: bool = False) -> None:
        self.text, self.is_gene_tree = text, is_gene_tree
        self.comments: list[tuple[str, str]] = []
        """The name and the comment of each commented leaf parsed so far."""
        content, self.labelled_tree_count = _ORTHOFINDER_TREE.subn(r"\2\1;", text.decode())
        self.is_nexus = content.lstrip()[:6].upper() == "#NEXUS"
        # Count and others put '#' lines above the tree.
        preamble = r"\A\s*#\w+" if self.is_nexus else r"\A(?:\s*#.*)+"
        self.content = re.sub(preamble, lambda lines: "\n" * lines[0].count("\n"), content)

    def parse_trees(self) -> list[Tree]:
        trees = list(self._iter_nexus_trees() if self.is_nexus else self._iter_newick_trees())
        if not trees:
            raise self.text.make_error("there is no tree in it. Provide a Newick, NHX or NEXUS tree.")
        return trees

    def _iter_statements(self) -> Iterator[list[_Token]]:
        tokens: list[_Token] = []
        for match in _TOKENS.finditer(self.content.rstrip()):
            kind = str(match.lastgroup)
            text = match[kind].replace("''", "'") if kind == "quoted" else match[kind]
            if kind == "unclosed":
                raise self._make_error(
                    _Token(kind, text, match.start(kind)), "a '[' is not closed. Close or remove it."
                )
            if (kind, text) == ("mark", ";"):
                yield tokens
                tokens = []
            else:
                tokens.append(_Token(kind, text, match.start(kind)))
        yield tokens

    def _iter_newick_trees(self) -> Iterator[Tree]:
        for statement in self._iter_statements():
            if any(token.kind != "comment" for token in statement):
                yield self._parse_tree(statement, {})

    def _iter_nexus_trees(self) -> Iterator[Tree]:
        taxa: dict[str, str] = {}
        translation: dict[str, str] = {}
        for statement in self._iter_statements():
            command, *words = [*_iter_nexus_words(statement)] or [""]
            match command.lower():
                case "begin":  # a translation holds only in its own block
                    translation = taxa
                case "taxlabels":
                    numbered, labels = {str(number): name for number, name in enumerate(words, start=1)}, set(words)
                    translation = taxa = {number: name for number, name in numbered.items() if number not in labels}
                case "translate":
                    translation = taxa | dict(self._parse_translation(statement))
                case "tree" | "utree":
                    opening = next((i for i, token in enumerate(statement) if token[:2] == ("mark", "(")), 0)
                    comments = [token for token in statement[:opening] if token.kind == "comment"]
                    comments += [_Token("comment", "[&U]", 0)] if command.lower() == "utree" else []
                    yield self._parse_tree(comments + statement[opening:], translation)

    def _parse_translation(self, statement: list[_Token]) -> Iterator[tuple[str, str]]:
        for number, (_, entry) in enumerate(groupby(statement, lambda token: token[:2] == ("mark", ","))):
            tokens = list(entry)
            words = list(_iter_nexus_words(tokens))[number == 0 :]
            if len(words) == 2:
                yield _normalise_nexus_name(words[0]), words[1]
            elif words:
                raise self._make_error(
                    tokens[-1],
                    f"{' '.join(words)[:40]!r} in TRANSLATE is not a key and a name. Put commas between the entries, "
                    "and single quotes around names that hold spaces.",
                )

    def _parse_tree(self, tokens: list[_Token], translation: Mapping[str, str]) -> Tree:
        comments = {"".join(token.text.upper().split()) for token in tokens if token.kind == "comment"}
        first_token = next(token for token in tokens if token.kind != "comment")
        nodes = self._parse_nodes(tokens)
        child_counts = np.bincount(np.array(nodes.parents[1:], np.intp), minlength=len(nodes.parents))
        leaves = np.flatnonzero(child_counts == 0).tolist()
        if _has_decimal_commas(nodes, leaves):
            raise self._make_error(first_token, "its branch lengths have decimal commas. Write them with points.")
        for leaf in leaves if translation else ():
            nodes.names[leaf] = translation.get(_normalise_nexus_name(nodes.names[leaf]), nodes.names[leaf])
        name_counts = Counter(nodes.names[leaf] for leaf in leaves)
        if "" in name_counts:
            raise self._make_error(first_token, "a leaf has no name. Name every leaf, and remove extra commas.")
        if self.is_gene_tree and (repeated := [name for name, count in name_counts.items() if count > 1]):
            raise self._make_error(
                first_token, f"several leaves are named {format_list(repeated)}. Make the names unique."
            )
        self.comments += [(nodes.names[leaf], nodes.comments[leaf]) for leaf in leaves if leaf in nodes.comments]

        if self.is_gene_tree:
            looks_unrooted = child_counts[np.argmax(child_counts > 1)] > 2  # redundant brackets may enclose the tree
        else:
            looks_unrooted = child_counts[0] == 3 and not np.isnan(nodes.lengths[1:]).all()
        rooted = "[&R]" in comments or not ("[&U]" in comments or looks_unrooted)
        return Tree.from_parents(nodes.parents, nodes.lengths, nodes.names, rooted=rooted)

    def _parse_nodes(self, statement: list[_Token]) -> _Nodes:
        tokens = [token for token in statement if token.kind != "comment"]
        is_lone_gene = self.is_gene_tree and _LONE_LEAF.fullmatch(" ".join(token.text for token in tokens))
        if tokens[0][:2] != ("mark", "(") and not is_lone_gene:
            raise self._make_error(tokens[0], "a tree must begin with '('. Provide a Newick, NHX or NEXUS tree.")
        nodes = _Nodes()
        node, previous_step = nodes.add(-1), "("
        for token in statement:
            if token.kind == "comment":
                nodes.comments[node] += token.text
                continue
            step = token.text if token.kind in ("mark", "invalid") else "length" if previous_step == ":" else "name"
            if step not in _ALLOWED_SUCCESSORS[previous_step] or (step in ",)" and node == 0):
                raise self._make_error(
                    token,
                    f"{token.text[:40]!r} is unexpected in the tree. Check its brackets, and put single quotes "
                    "around names that hold any of ( ) [ ] , : ;",
                )
            if step == "name":
                nodes.names[node] = token.text
            elif step == "length":
                nodes.lengths[node] = self._parse_length(token)
            elif step == ")":
                node = nodes.parents[node]
            elif step != ":":
                node = nodes.add(node if step == "(" else nodes.parents[node])
            previous_step = step
        if node != 0 or previous_step == ":":
            raise self._make_error(tokens[-1], "the tree ends before its brackets close. The file may be truncated.")
        return nodes

    def _parse_length(self, token: _Token) -> float:
        try:
            length = float(token.text)
        except ValueError:
            length = math.nan
        if not abs(length) < _MAX_BRANCH_LENGTH:
            raise self._make_error(token, f"{token.text[:40]!r} is not a branch length. Quote names that hold a colon.")
        return length

    def _make_error(self, token: _Token, problem: str) -> InputError:
        return self.text.make_error(problem, self.content.count("\n", 0, token.offset) + 1)


def _has_decimal_commas(nodes: _Nodes, leaves: list[int]) -> bool:
    """Detect ``(a:0,5,b:1,25)``, which parses as integer lengths plus leaves 5 and 25 without lengths."""
    lengths = np.array(nodes.lengths)
    names_without_length = [nodes.names[leaf] for leaf in leaves if math.isnan(nodes.lengths[leaf])]
    stated_lengths = lengths[~np.isnan(lengths)]
    return bool(
        names_without_length
        and len(stated_lengths)
        and (stated_lengths % 1 == 0).all()
        and all(map(_DECIMALS.fullmatch, names_without_length))
    )


def _normalise_nexus_name(name: str) -> str:
    """Replace underscores with spaces, which NEXUS treats as equivalent."""
    return name.replace("_", " ")


def _iter_nexus_words(tokens: list[_Token]) -> Iterator[str]:
    """Yield the words of a NEXUS command, where spaces are separators."""
    for token in tokens:
        if token.kind == "word":
            yield from token.text.split()
        elif token.kind in ("quoted", "double_quoted"):
            yield token.text
