import os
import stat
import subprocess
import sys
import tempfile

import pytest

from carrycost.files.atomic import Draft, write_file
from carrycost.files.scratch import scratch_folder

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")
as_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")


@pytest.fixture(params=["nameless drafts", "named drafts"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "named drafts":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / "folder").mkdir()
    return tmp_path / "folder"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def killed(code, *arguments, **variables):
    command = [sys.executable, "-c", f"import os, sys\n{code}", *map(str, arguments)]
    assert subprocess.run(command, env=os.environ | variables).returncode == 9


def test_a_failed_write_leaves_the_old_file_and_nothing_else(folder):
    def chunks():
        yield b"new"
        raise OSError(28, "No space left on device")

    write_file(folder / "a", b"old")
    with pytest.raises(OSError, match=r"No space.*a'"):
        write_file(folder / "a", chunks())
    assert [(file.name, file.read_bytes()) for file in folder.iterdir()] == [("a", b"old")]


@posix
@pytest.mark.parametrize("text", [b"x", b"a much longer text"])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_and_the_mode_are_kept(folder, link, text):
    (folder / "a").write_bytes(b"old text")
    (folder / "a").chmod(0o640)
    link(folder / "a", folder / "b")
    write_file(folder / "b", text)
    assert (folder / "a").read_bytes() == text
    assert (folder / "a").samefile(folder / "b")
    assert mode(folder / "a") == 0o640
    assert sorted(os.listdir(folder)) == ["a", "b"]


@posix
def test_a_private_write_closes_a_file_that_was_open_to_others(folder):
    (folder / "a").write_bytes(b"old")
    (folder / "a").chmod(0o664)
    for name in "ab":
        write_file(folder / name, b"new", private=True)
        assert mode(folder / name) == 0o600


@as_root
def test_root_leaves_files_to_their_owner(folder):
    (folder / "a").write_bytes(b"old")
    os.chown(folder / "a", 1234, 4321)
    os.chown(folder, 1000, 1001)
    write_file(folder / "a", b"new")
    write_file(folder / "made" / "b", b"new")
    owners = [
        (os.stat(folder / n).st_uid, os.stat(folder / n).st_gid) for n in ("a", "made", "made/b")
    ]
    assert owners == [(1234, 4321), (1000, 1001), (1000, 1001)]


@as_root
def test_roots_private_file_stays_its_own_outside_the_home(folder, monkeypatch):
    os.chown(folder, 1000, 1001)
    write_file(folder / "report", b"secret", private=True)
    monkeypatch.setenv("CARRYCOST_HOME", str(folder))
    write_file(folder / "store", b"secret", private=True)
    assert [(folder / name).stat().st_uid for name in ("report", "store")] == [0, 1000]


@posix
def test_an_interrupted_overwrite_of_a_linked_file_loses_nothing(folder, monkeypatch):
    (folder / "a").write_bytes(b"the old text")
    os.link(folder / "a", folder / "b")
    truncate = os.ftruncate

    def interrupt(*_):
        monkeypatch.setattr(os, "ftruncate", truncate)
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "ftruncate", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_file(folder / "a", b"new")
    assert [file.read_bytes() for file in folder.iterdir()] == [b"the old text"] * 2
    code = "from carrycost.files.atomic import write_file\nos.ftruncate = lambda *_: os._exit(9)"
    killed(f"{code}\nwrite_file(sys.argv[1], b'new')", folder / "a")
    assert [file.read_bytes() for file in folder.glob("a.*-backup")] == [b"the old text"]


KILL_WHILE_WRITING = """
from carrycost.files.atomic import write_file
def chunks():
    yield bytes(1_000_000)  # more than any Python buffers
    os._exit(9)
write_file(sys.argv[1], chunks())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has nameless files")
def test_a_kill_leaves_no_draft(folder):
    write_file(folder / "a", b"old")
    killed(KILL_WHILE_WRITING, folder / "a")
    assert [(file.name, file.read_bytes()) for file in folder.iterdir()] == [("a", b"old")]


def test_the_next_write_removes_a_dead_draft_and_spares_a_live_one(folder):
    with Draft(str(folder)) as live:
        live.file.write(bytes(1_000_000))
        before = len(os.listdir(folder))
        killed(f"vars(os).pop('O_TMPFILE', None){KILL_WHILE_WRITING}", folder / "a")
        assert len(os.listdir(folder)) == before + 1
        write_file(folder / "b", b"new")
        live.publish(str(folder / "c"))
    assert sorted(os.listdir(folder)) == ["b", "c"]


def test_the_next_run_removes_a_dead_scratch_folder_and_spares_a_live_one(folder, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with scratch_folder() as live:
        code = "from carrycost.files.scratch import *\nwith scratch_folder(): os._exit(9)"
        killed(code, TMPDIR=str(folder))
        assert len(os.listdir(folder)) == 2
        with scratch_folder():
            pass
        assert os.listdir(folder) == [os.path.basename(live)]
    assert os.listdir(folder) == []
