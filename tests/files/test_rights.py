import os
import stat
import struct
import sys

import pytest

from fastproto import records

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's access lists")

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
# As in linux/posix_acl_xattr.h: the owner and user 1234 may read and write; the group and others, nothing.
ENTRIES = [(0x01, 6, -1), (0x02, 6, 1234), (0x04, 0, -1), (0x10, 6, -1), (0x20, 0, -1)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ENTRIES)


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError:
        pytest.skip(f"the file system has no {name}")


def refuse(*arguments):
    raise PermissionError


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_access_list_stays(path):
    set_attribute(path, ACCESS, ACL)
    set_attribute(path, "user.origin", b"here")
    records.write(path, [b"new"])
    assert (os.getxattr(path, ACCESS), os.getxattr(path, "user.origin"), mode_of(path)) == (ACL, b"here", 0o660)


def test_the_folders_default_list_is_only_for_new_files(path):
    path.chmod(0o640)
    set_attribute(path.parent, DEFAULT, ACL)
    for target in path, path.with_name("new"):
        records.write(target, [b"new"])
    assert (ACCESS in os.listxattr(path), mode_of(path)) == (False, 0o640)
    assert ACCESS in os.listxattr(path.with_name("new"))


def test_a_list_that_cannot_be_copied_leaves_only_the_owner(path, monkeypatch):
    set_attribute(path, ACCESS, ACL)
    monkeypatch.setattr(os, "setxattr", refuse)
    records.write(path, [b"new"])
    assert mode_of(path) == 0o600


@pytest.mark.parametrize(("mode", "narrowed"), [(0o660, 0o600), (0o664, 0o644), (0o604, 0o600), (0o6755, 0o755)])
def test_another_group_gains_nothing(path, monkeypatch, mode, narrowed):
    if os.geteuid():
        pytest.skip("needs the right to give a file away")
    os.chown(path, 1234, 1234)
    path.chmod(mode)
    records.write(path, [b"new"])
    assert (path.stat().st_uid, path.stat().st_gid, mode_of(path)) == (1234, 1234, mode)
    monkeypatch.setattr(os, "fchown", refuse)
    records.write(path, [b"new"])
    assert mode_of(path) == narrowed


def test_rights_withdrawn_during_the_write_stay_withdrawn(path):
    with records.Writer(path):
        path.chmod(0o600)
    assert mode_of(path) == 0o600
