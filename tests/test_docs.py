"""The pages, headings, files, make targets and options that the documentation mentions exist, and its examples run."""

import re
import shlex
from pathlib import Path

import pytest

from domsieve.cli.main import domsieve, main
from tests.helpers import ROOT, TEST_DATA

PAGES = sorted(
    page for pattern in ("*.md", "docs/*.md", "workflows/*/*.md", "*-data/*.md") for page in ROOT.glob(pattern)
)
FENCED = re.compile(r"(?ms)^```.*?^```")
CHECKOUT_PATH = re.compile(r"(?<![\w/.-])(?:benchmarks|lib|scripts|test-data|tests|tools|workflows)/[\w/.*-]*")
PLACEHOLDER = re.compile(r"\b(NAME|TOOL|x|y)\b")

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
parametrize_current_pages = pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name != "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT))
)


def read_page(page):
    return page.read_text(encoding="utf-8")


def iter_links(page):
    """Yield each relative link as a path and an anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", read_page(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", FENCED.sub("", read_page(page)))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def parse_calls(blocks):
    """Return the arguments of each domsieve command in the code `blocks`."""
    lines = re.findall(r"(?m)^domsieve (.+)", "\n".join(blocks).replace("\\\n", " "))
    return [shlex.split(line, comments=True) for line in lines]


def list_examples(page):
    """Return the commands that run in a checkout: those in code blocks that use test-data."""
    return parse_calls(block for block in FENCED.findall(read_page(page)) if "test-data/" in block)


@parametrize_pages
def test_links_resolve(page):
    assert [
        link for link in iter_links(page) if not link[0].exists() or (link[1] and link[1] not in list_anchors(link[0]))
    ] == []


def test_every_manual_file_is_linked():
    linked = {path for page in PAGES for path, _ in iter_links(page) if path != page}
    assert {path for path in (ROOT / "docs").rglob("*.*") if path not in linked} == set()


@parametrize_current_pages
def test_mentioned_files_exist(page):
    modules = re.findall(r"-m ((?:benchmarks|scripts)\.[\w.]*\w)", read_page(page))
    named = [*CHECKOUT_PATH.findall(read_page(page)), *(f"{module.replace('.', '/')}*" for module in modules)]
    assert [name for name in named if not PLACEHOLDER.search(name) and not any(ROOT.glob(name.rstrip("./")))] == []


@parametrize_current_pages
def test_mentioned_make_targets_exist(page):
    targets = set(re.findall(r"(?m)^([\w-]+):", read_page(ROOT / "Makefile")))
    named = re.findall(r"(?m)(?:`|^)make((?: [a-z-]+)+)(?=`| +[#A-Z[]|$)", read_page(page))
    assert {target for call in named for target in call.split()} <= targets


@parametrize_current_pages
def test_mentioned_options_exist(page):
    for name, *arguments in parse_calls(FENCED.findall(read_page(page))):
        known = {spelling for option in domsieve.commands[name].params for spelling in option.opts} | {"--help"}
        assert {word.partition("=")[0] for word in arguments if word.startswith("--")} <= known, name


@pytest.mark.parametrize("name", domsieve.commands)
def test_every_command_has_an_example(name):
    assert name in [command for command, *_ in list_examples(ROOT / "docs" / f"{name}.md")]


@pytest.mark.parametrize("page", [page for page in PAGES if list_examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "test-data").symlink_to(TEST_DATA)
    monkeypatch.chdir(tmp_path)
    for words in list_examples(page):
        expanded = [str(path) for word in words for path in (sorted(Path().glob(word)) if "*" in word else [word])]
        assert main([*expanded, "--no-plots"]) == 0, words
