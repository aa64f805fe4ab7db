import os
import pickle

import pytest

from fuzzyshell.language import parse
from fuzzyshell.language.grammar import parser


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """The cache's file, as a first run leaves it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    parse_afresh()
    [path] = (tmp_path / "fuzzyshell").iterdir()
    return path


def parse_afresh():
    parser.cache_clear()
    assert parse("output y").outputs[0].name == "y"


class Planted:
    def __init__(self, folder):
        self.folder = str(folder)

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_the_second_run_reads_the_cache(cached):
    before = cached.stat()
    parse_afresh()
    assert (cached.stat().st_ino, cached.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize("spoil", [lambda data: data[: len(data) // 2], lambda data: pickle.dumps({})])
def test_a_damaged_cache_is_rebuilt(cached, spoil):
    damaged = spoil(cached.read_bytes())
    cached.write_bytes(damaged)
    parse_afresh()
    assert len(cached.read_bytes()) > len(damaged)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
@pytest.mark.parametrize("part", ["file", "folder"])
def test_a_cache_that_others_can_write_is_not_loaded(cached, tmp_path, part):
    cached.write_bytes(pickle.dumps(Planted(tmp_path / "loaded")))
    (cached if part == "file" else cached.parent).chmod(0o777)
    parse_afresh()
    assert not (tmp_path / "loaded").exists()


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    parse_afresh()
