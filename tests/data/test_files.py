import signal
import subprocess
import sys

import pytest

from audit.data.files import check_outputs, whole_files, write_whole
from audit.errors import AuditError

WRITER = """
import os, resource, signal, sys
from pathlib import Path
from audit.data.files import whole_files
folder, how = Path(sys.argv[1]), sys.argv[2]
if how == "full":
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for _ in range(50):
    with whole_files(folder / "a", folder / "b") as files:
        for file in files:
            file.write(how.encode() * 5000)
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
"""


def writer(folder, how):
    return subprocess.Popen([sys.executable, "-c", WRITER, folder, how], stderr=subprocess.DEVNULL)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("how", "status"), [("kill", -signal.SIGKILL), ("full", 1)])
def test_a_kill_or_a_full_disk_leaves_the_old_files(tmp_path, how, status):
    for name in "ab":
        write_whole(tmp_path / name, b"old")
    assert writer(tmp_path, how).wait() == status
    assert contents(tmp_path) == {"a": b"old", "b": b"old"}


def test_two_writers_do_not_mix(tmp_path):
    assert [each.wait() for each in [writer(tmp_path, "x"), writer(tmp_path, "y")]] == [0, 0]
    assert contents(tmp_path) in ({"a": text * 5000, "b": text * 5000} for text in (b"x", b"y"))


def test_a_private_file_is_its_owner_s(tmp_path):
    with whole_files(tmp_path / "open", tmp_path / "key", private=[tmp_path / "key"]):
        pass
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    (tmp_path / "in").write_text("data")
    (tmp_path / "link").symlink_to(tmp_path / "in")
    for source in (tmp_path / "link", tmp_path):
        with pytest.raises(AuditError, match="among the inputs"):
            check_outputs([tmp_path / "in"], [source])
