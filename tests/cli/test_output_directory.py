"""A directory with a summary is complete, and a run replaces only unmodified files that domsieve recorded."""

import errno
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from domsieve.cli.output import OutputDirectory
from domsieve.cli.output_lock import LOCK
from domsieve.cli.output_record import RECORD
from tests.helpers import ROOT

HITS = sorted((ROOT / "test-data/hmmsearch").glob("*.domtblout"))


def flag_in_a_process(out, prelude):
    code = f"import os, pathlib, resource, sys, domsieve.cli.main as cli\n{prelude}\nsys.exit(cli.script())"
    command = [sys.executable, "-B", "-c", code, "flag", *HITS, "--no-plots", "--out", out]
    return subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT / "lib")


def test_a_disk_that_fills_leaves_the_earlier_results(run_cli):
    earlier = run_cli("flag", *HITS[:4])
    files = earlier.files
    failed = flag_in_a_process(earlier.out, "resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))")
    assert (failed.returncode, earlier.files) == (1, files)
    assert failed.stderr.startswith("Error: The results could not be written")


def test_a_disk_that_is_full_from_the_start_is_no_fault_of_the_input(run_cli, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "mkdir", no_space)
    assert run_cli("tree", *HITS).status == 1


def stage_files(directory, command="flag", inputs=()):
    return OutputDirectory(directory, command, ["*.tsv", "pieces/*.faa"], inputs).stage_files()


def commit_files(directory, command, contents):
    with stage_files(directory, command) as (staging_directory, _):
        for name, text in contents.items():
            (staging_directory / name).parent.mkdir(exist_ok=True)
            (staging_directory / name).write_text(text)


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != RECORD)
    return {str(path.relative_to(directory)): path.read_text() for path in paths}


@pytest.mark.parametrize("name", ["genomes.tsv", "tree.nwk", "summary.tsv", "figures.pdf", "family_01_notes.png"])
def test_unrecorded_file_stops_run_before_input_is_read(run_cli, write_file, name):
    path = write_file("user data", f"out/{name}")
    result = run_cli("flag", write_file("invalid input"))
    assert (result.status, list(result.out.iterdir()), path.read_text()) == (2, [path], "user data")
    assert f"{path} (not recorded" in result.stderr


@pytest.mark.parametrize("command", ["flag", "tree"])
def test_modified_result_stops_run_until_it_is_moved(run_cli, command):
    path = run_cli("flag", *HITS).out / "tree.nwk"
    original_stat = path.stat()
    path.write_text(path.read_text().replace("oak", "ash"))
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    expected = read_files(path.parent)
    result = run_cli(command, *HITS)
    assert (result.status, read_files(result.out)) == (2, expected)
    assert f"{path} (modified" in result.stderr
    path.rename(path.with_name("edited.nwk"))
    assert run_cli(command, *HITS).status == 0


@pytest.mark.parametrize(
    ("name", "create"),
    [("a.tsv", Path.mkdir), ("a.tsv", lambda path: path.symlink_to("missing")), ("pieces", Path.touch)],
)
def test_wrong_file_type_stops_run(tmp_path, name, create):
    create(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name} .not recorded"), stage_files(tmp_path):
        pytest.fail("the run started")


@pytest.mark.parametrize("name", ["a.tsv", "undeclared.txt"])
def test_file_created_during_run_survives_with_the_results(tmp_path, name):
    with pytest.raises(ValueError, match="results of this run are in"), stage_files(tmp_path) as (staging_directory, _):  # noqa: PT012
        (staging_directory / name).write_text("result")
        (tmp_path / name).write_text("user data")
    (results_directory,) = tmp_path.glob("flag.*")
    assert read_files(tmp_path) == {name: "user data", f"{results_directory.name}/{name}": "result"}


def test_directory_holds_exactly_the_last_run_of_each_command(tmp_path):
    commit_files(tmp_path, "flag", {"summary.tsv": "flag 1", "a.tsv": "flag 1", "pieces/a.faa": "flag 1"})
    commit_files(tmp_path, "tree", {"summary.tsv": "tree 1", "tree.nwk": "tree 1"})
    assert sorted(read_files(tmp_path).values()) == ["flag 1"] * 3 + ["tree 1"] * 2
    commit_files(tmp_path, "flag", {"summary.tsv": "flag 2"})
    expected = {"summary.tsv": "flag 2", "replaced_after_tree.summary.tsv": "tree 1", "tree.nwk": "tree 1"}
    assert read_files(tmp_path) == expected
    assert {path.name for path in tmp_path.iterdir()} == {*expected, RECORD}


def test_backup_does_not_overwrite_unrecorded_file(run_cli, write_file):
    run_cli("flag", *HITS)
    path = write_file("user data", "out/replaced_after_flag.summary.tsv")
    assert (run_cli("tree", *HITS).status, path.read_text()) == (2, "user data")


def test_flag_reads_tree_from_shared_directory_repeatedly(run_cli):
    tree_result = run_cli("tree", *HITS)
    tree_files = tree_result.files
    for _ in range(2):
        result = run_cli("flag", *HITS, "--tree", tree_result.out / "tree.nwk")
        assert result.status == 0
        assert result.files["tree.nwk"] == tree_files["tree.nwk"]
        assert result.files["replaced_after_tree.summary.tsv"] == tree_files["summary.tsv"]


def test_results_of_version_0_3_0_are_renamed_and_newer_files_stop_the_run(run_cli, write_file):
    summary = "item\tvalue\ndomsieve command\ttree\ndomsieve version\t0.3.0\n"
    old_contents = {"tree.nwk": "old tree", "kept.tsv": "old hits", "summary.tsv": summary}
    old_contents["replaced_after_tree.summary.tsv"] = "older summary"
    for name, text in old_contents.items():
        os.utime(write_file(text, f"out/{name}"), (1000, 1000))
    newer_path = write_file("user data", "out/genomes.tsv")
    assert run_cli("tree", *HITS).status == 0
    assert str(newer_path) in run_cli("flag", *HITS).stderr
    newer_path.unlink()
    assert [run_cli(command, *HITS).status for command in ("flag", "tree")] == [0, 0]
    files = read_files(newer_path.parent)
    assert {name: files[f"replaced_after_0.3.0.{name}"] for name in old_contents} == old_contents


def test_corrupt_record_is_named(run_cli, write_file):
    path = write_file("[{", f"out/{RECORD}")
    assert f"{path} is corrupt" in run_cli("tree", *HITS).stderr


@pytest.mark.parametrize("previous_command", ["flag", "tree"])
@pytest.mark.parametrize("completed_moves", range(4))
def test_rerun_recovers_from_interrupted_commit(tmp_path, monkeypatch, previous_command, completed_moves):
    commit_files(tmp_path, previous_command, {"summary.tsv": "old", "a.tsv": "old"})
    remaining_moves = list(range(completed_moves))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *paths: (remaining_moves.pop(), Path.rename(*paths)))
        with pytest.raises(IndexError):
            commit_files(tmp_path, "flag", {"summary.tsv": "interrupted", "a.tsv": "interrupted", "b.tsv": "b"})
    commit_files(tmp_path, "flag", {"summary.tsv": "new"})
    assert sorted(read_files(tmp_path).values()) == (["new"] if previous_command == "flag" else ["new", "old", "old"])


def test_rerun_after_sigkill_takes_the_lock_and_removes_staging_directory(run_cli):
    expected = run_cli("flag", *HITS, out="clean").files
    output_directory = run_cli("flag", *HITS[:4]).out
    kill = "import domsieve.cli.output as o; o._move_file = lambda *p: (os.replace(*p), os.kill(os.getpid(), 9))"
    assert flag_in_a_process(output_directory, kill).returncode == -signal.SIGKILL
    assert (output_directory / LOCK).exists()
    assert not (output_directory / "summary.tsv").exists()
    assert run_cli("flag", *HITS).files == expected


def test_summary_is_removed_first_and_moved_last(run_cli, monkeypatch):
    output_directory, changed_names, unlink = run_cli("flag", *HITS).out, [], Path.unlink
    monkeypatch.setattr(Path, "unlink", lambda path, **_: (changed_names.append(path.name), unlink(path)))
    monkeypatch.setattr(Path, "replace", lambda path, to: (changed_names.append(path.name), path.rename(to)))
    run_cli("flag", *HITS, out=output_directory)
    result_names = [name for name in changed_names if name not in (RECORD, LOCK)]
    assert result_names[0] == result_names[-1] == "summary.tsv"


def test_second_run_is_refused_while_first_is_live(tmp_path):
    with stage_files(tmp_path) as (staging_directory, _):
        (staging_directory / "a.tsv").write_text("first")
        second = flag_in_a_process(tmp_path, "")
        assert (second.returncode, (tmp_path / LOCK).exists()) == (2, True)
        assert "in use by another domsieve run" in second.stderr
    assert read_files(tmp_path) == {"a.tsv": "first"}


def test_live_staging_directory_survives_without_lock_support(tmp_path, monkeypatch):
    def raise_unsupported(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr("fcntl.flock", raise_unsupported)
    with stage_files(tmp_path) as (staging_directory, _):
        (staging_directory / "a.tsv").write_text("first")
        commit_files(tmp_path, "flag", {"a.tsv": "second"})
    assert read_files(tmp_path) == {"a.tsv": "first"}


def test_galaxy_discovers_neither_record_nor_lock():
    paths = [ROOT / "macros.xml", *ROOT.glob("tools/domsieve_*.xml")]
    elements = [element for path in paths for element in ElementTree.parse(path).iter("discover_datasets")]
    patterns = [element.get("pattern").replace("@PREFIX@", "[a-z]+") for element in elements]
    assert patterns
    assert not [pattern for pattern in patterns if pattern.startswith("__")]  # Galaxy's catch-all patterns
    assert not [(pattern, name) for pattern in patterns for name in (RECORD, LOCK) if re.match(pattern, name)]
