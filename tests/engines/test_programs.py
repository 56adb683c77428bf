"""Engine failures, simulated by a script that writes one hit and then fails."""

import pytest

from tests.clustering.helpers import PROTEOMES


@pytest.mark.parametrize("engine", ["diamond", "blastp", "psiblast"])
@pytest.mark.parametrize(
    ("failure", "status", "cause"),
    [
        ("kill -KILL $$", 1, "Out of memory"),
        ("ulimit -c 0; kill -XFSZ $$", 1, "ulimit -f"),
        ("kill -TERM $$", 1, "the signal 'Terminated"),
        (r"printf 'a\nbad \377\n' >&2; exit 3", 1, "failed with status 3: bad"),
        ("echo 'No space left on device' >&2; echo 'Error writing file' >&2; exit 1", 1, "set TMPDIR"),
        ("echo 'basic_ios::clear: iostream error' >&2; exit 134", 1, "set TMPDIR"),
    ],
)
def test_search_reports_crashed_engine_and_leaves_no_files(
    run_cli, write_file, monkeypatch, tmp_path, engine, failure, status, cause
):
    write_file("#!/bin/sh\n", "bin/makeblastdb").chmod(0o755)
    script = f"#!/bin/sh\n[ $1 = makedb ] && exit\nprintf '0\\t0\\t0\\t9\\t9\\t1\\t2\\t1\\t2\\n' > hits\n{failure}\n"
    write_file(script, f"bin/{engine}").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = run_cli("search", PROTEOMES[0], "--engine", engine)
    assert (result.status, len(result.stderr.splitlines())) == (status, 1)
    assert cause in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bin"]
