"""The warning about a gradebook in a network or synced folder."""

from types import SimpleNamespace

import psutil
import pytest

from psetkit.records.unsafe_folders import unsafe_folder

MOUNTS = [("/", "ext4"), ("/people", "autofs"), ("/people", "nfs4"), ("/people/local", "xfs")]


@pytest.mark.parametrize(
    ("folder", "found"),
    [
        ("/people/ann/course", "/people, a network folder"),
        ("/people/local/course", ""),
        ("/peoples/course", ""),
        ("/ann/OneDrive - A College/course", "/ann/OneDrive - A College, a synced folder"),
        ("/ann/Dropbox/course", "/ann/Dropbox, a synced folder"),
        ("/ann/dropbox/course", ""),
    ],
)
def test_the_nearest_mount_or_a_folders_name_tells(monkeypatch, tmp_path, folder, found):
    mounts = [SimpleNamespace(mountpoint=place, fstype=kind) for place, kind in MOUNTS]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert unsafe_folder(tmp_path / folder / "gradebook.db") == found


def test_status_warns_only_in_such_a_folder(term, tmp_path):
    assert "synced folder" not in term.do("status")
    assert "synced folder" in term.copy(tmp_path / "Dropbox").do("status")
