import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Every test writes its inputs to a folder of its own, and names them as a user would."""
    monkeypatch.chdir(tmp_path)
