"""Imports between packages flow one way."""

import ast

import pytest

from tests.helpers import ROOT

LIBRARY = ROOT / "lib" / "domsieve"
PACKAGES = {path.parent.name for path in LIBRARY.glob("*/__init__.py")}
CONSTANT_MODULES = {"defaults", "errors", "version"}
GENERIC = {"util", "core", "matching", "sequence", "phylogeny"}
ANALYSES = PACKAGES - GENERIC - {"formats", "engines", "search", "plots", "cli"}
# An analysis imports another only if it takes that one's result as input.
ANALYSIS_INPUTS = {"flagging": {"genome_tree"}, "audit": {"flagging", "genome_tree"}, "folds": {"structures"}}
ALLOWED_IMPORTS = {
    "util": set(),
    "core": {"util"},
    "matching": {"util", "core"},
    "phylogeny": {"util", "core", "matching"},
    "sequence": {"util", "core", "matching", "engines"},
    "formats": GENERIC,
    "engines": {"util", "core", "formats"},
    "search": GENERIC | {"formats", "engines"},
    "plots": GENERIC | ANALYSES,
    **{package: GENERIC | ANALYSIS_INPUTS.get(package, set()) for package in ANALYSES},
    "annotation": GENERIC | {"formats", "search", "genome_tree", "flagging"},  # it chains them
}


def iter_imports(package):
    """Yield the dotted path of each imported name, split into its components."""
    for path in (LIBRARY / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


@pytest.mark.parametrize("package", sorted(ALLOWED_IMPORTS))
def test_package_imports_only_lower_layers(package):
    imported = {parts[:2][-1] for parts in iter_imports(package) if parts[0] == "domsieve"}
    assert imported - CONSTANT_MODULES - {package} <= ALLOWED_IMPORTS[package]


@pytest.mark.parametrize("package", sorted(ALLOWED_IMPORTS.keys() - {"plots"}))
def test_package_imports_neither_matplotlib_nor_click(package):
    assert not {"matplotlib", "click"} & {parts[0] for parts in iter_imports(package)}
