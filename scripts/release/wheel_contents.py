"""Check that wheels hold the whole package, its stubs and its licence, and no C or Cython source.

usage: python scripts/release/wheel_contents.py WHEEL...
"""

from __future__ import annotations

import re
import subprocess
import sys
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"
NATIVE_SOURCE = (".c", ".h", ".pyx", ".pxd", ".pxi")


def expected_files() -> set[str]:
    """Return what git tracks under `src`, with an extension and its stub for each `.pyx`."""
    listing = subprocess.run(
        ["git", "ls-tree", "-r", "--name-only", "HEAD"], cwd=SOURCE, check=True, capture_output=True
    )
    tracked = listing.stdout.decode().splitlines()
    modules = [name.removesuffix(".pyx") for name in tracked if name.endswith(".pyx")]
    return {
        *(name for name in tracked if not name.endswith(NATIVE_SOURCE)),
        *(module + suffix for module in modules for suffix in (".pyi", " (extension)")),
        "fastproto/py.typed",
        "dist-info/licenses/LICENSE",
        "dist-info/licenses/NOTICE",
    }


def actual_files(wheel: str) -> set[str]:
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [re.sub(r"^[^/]*\.dist-info/", "dist-info/", name) for name in names]
    kept = [name for name in names if not re.fullmatch(r"dist-info/[^/]*|dist-info/sboms/.*", name)]
    return {re.sub(r"\.cp[^/]*\.(so|pyd)$", " (extension)", name) for name in kept}


def main(wheels: list[str]) -> int:
    expected, faults = expected_files(), 0
    for wheel in wheels:
        actual = actual_files(wheel)
        print(f"{Path(wheel).name}: {len(actual)} files, {Path(wheel).stat().st_size / 1e6:.1f} MB")
        for name in sorted(expected ^ actual):
            print(f"  {'missing' if name in expected else 'unexpected'}: {name}")
            faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
