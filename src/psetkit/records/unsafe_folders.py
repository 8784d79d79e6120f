"""Tell whether a file is in a network or synced folder, where SQLite's locks do not hold."""

import re
from pathlib import Path

import psutil

_NETWORK_FILE_SYSTEM = re.compile(r"nfs\d?|cifs|smb(3|fs)|afp?fs|afs|webdav|davfs|fuse\.(sshfs|rclone|drive)")
_SYNCED_FOLDER = re.compile(
    r"(Dropbox|OneDrive)( ?[-(].*)?|(Google|My|iCloud) ?Drive(-.*)?|Mobile Documents|CloudStorage|Nextcloud|ownCloud"
)
"""The names that those programs give their folders."""


def unsafe_folder(file: Path) -> str:
    """The network or synced folder that a file is in, in words. Empty if there is no sign of one."""
    file = file.resolve()
    if synced := [folder for folder in file.parents if _SYNCED_FOLDER.fullmatch(folder.name)]:
        return f"{synced[-1]}, a synced folder"
    # Of two mounts at one place, the later hides the earlier.
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    nearest = next((folder for folder in file.parents if folder in kinds), None)
    if nearest and _NETWORK_FILE_SYSTEM.fullmatch(kinds[nearest]):
        return f"{nearest}, a network folder"
    return ""
