"""Giving a new file the owner and the access rights of the one that it replaces."""

from __future__ import annotations

import os
import stat
import sys
from contextlib import suppress

_ACL = "system.posix_acl_access"
_LISTS = {_ACL, "system.nfs4_acl"}


def inherit(descriptor: int, path: str) -> None:
    """Copy what the system allows from `path` to an open file. Where something is refused, no one gains access."""
    if sys.platform == "win32":
        return
    try:
        old = os.stat(path)
    except FileNotFoundError:  # Deleted meanwhile: the new file stays private.
        return
    for user, group in (-1, old.st_gid), (old.st_uid, -1):
        with suppress(OSError):  # Only some users may give a file away.
            os.fchown(descriptor, user, group)
    new = os.fstat(descriptor)
    mode = stat.S_IMODE(old.st_mode)
    if new.st_uid != old.st_uid:
        mode &= ~stat.S_ISUID
    if not _copy_attributes(descriptor, path, has_same_group=new.st_gid == old.st_gid):
        mode &= stat.S_IRWXU
    elif new.st_gid != old.st_gid:  # People move between "group" and "others", so both get what both had.
        common = mode >> 3 & mode & 0o7
        mode = mode & stat.S_IRWXU | common << 3 | common
    with suppress(OSError):  # Some file systems have no modes.
        os.fchmod(descriptor, mode)


def _copy_attributes(descriptor: int, path: str, *, has_same_group: bool) -> bool:
    """Return whether the new file has the access list of the old one, or none if that has none."""
    if sys.platform != "linux":
        return True
    with suppress(OSError):
        os.removexattr(descriptor, _ACL)  # The folder's default.
    try:
        names = os.listxattr(path)
    except OSError:  # The file system has none.
        return True
    missed = set(names)
    for name in names:
        # A list speaks of "the owning group". Capabilities and hashes belong to the old content.
        if has_same_group if name in _LISTS else name.startswith(("user.", "security.selinux")):
            with suppress(OSError):
                os.setxattr(descriptor, name, os.getxattr(path, name))
                missed.remove(name)
    return not missed & _LISTS
