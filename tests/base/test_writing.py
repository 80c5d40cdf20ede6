import gzip
import os
from pathlib import Path

import pytest

from digesta.base.errors import InputError
from digesta.base.writing import result_file


def write(path, inputs=(), then=lambda: None):
    with result_file(path, inputs) as text:
        text.write("new")
        then()


def test_an_interrupted_result_leaves_the_old_one_and_nothing_else(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    path = tmp_path / "result.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write(path, then=interrupt)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_replaced_result_keeps_its_permissions_and_its_link(tmp_path):
    path, link = tmp_path / "result.csv.gz", tmp_path / "latest.csv.gz"
    path.touch(0o600)
    link.symlink_to(path)
    write(link)
    assert (gzip.decompress(path.read_bytes()), path.stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_not_replaced_under_any_name(tmp_path, link):
    log, alias = tmp_path / "log.csv", tmp_path / "alias.csv"
    log.write_text("old")
    link(alias, log)
    with pytest.raises(InputError, match="also an input"):
        write(alias, [None, log])
    assert log.read_text() == "old"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert (reader.read(), pipe.is_fifo()) == ("new", True)


@pytest.mark.parametrize(("name", "message"), [(".", "is a folder"), ("absent/a.csv", "no folder")])
def test_a_place_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path / name)
