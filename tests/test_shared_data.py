import pytest

from tests.shared_data import get_data_directory

OUTCOMES = (pytest.fail.Exception, pytest.skip.Exception)


@pytest.mark.parametrize(
    ("ci", "has_shared_directory", "expected"),
    [("true", True, pytest.fail), ("true", False, pytest.skip), ("", True, pytest.skip), ("", False, pytest.skip)],
)
def test_missing_data_fails_only_in_ci_with_a_shared_directory(
    tmp_path, monkeypatch, ci, has_shared_directory, expected
):
    monkeypatch.setenv("CI", ci)
    with pytest.raises(OUTCOMES, match="data does not exist") as raised:
        get_data_directory(tmp_path if has_shared_directory else tmp_path / "absent")
    assert raised.type is expected.Exception
