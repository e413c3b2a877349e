"""Helpers that every folder of tests can use."""

import csv
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("FASTPROTO_SHARED") or ROOT.parent / "shared")
# A sanitizer holds freed memory back and reserves terabytes of addresses, so memory cannot be measured.
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")


def required(what):
    """Say whether FASTPROTO_REQUIRE_<what> turns a skip into a failure."""
    return os.environ.get(f"FASTPROTO_REQUIRE_{what}", "0") not in ("", "0")


def shared_path(*parts):
    """Return a path in the `shared` folder beside the checkout. Without it, skip the test or module."""
    path = SHARED.joinpath(*parts)
    if not (SHARED / "corpus").is_dir():
        reason = f"needs the corpus and schemas in {SHARED}"
        if required("SHARED"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason, allow_module_level=True)
    return path


def manifest():
    """Return the rows of the corpus's manifest as dicts, or skip as `shared_path` does."""
    with shared_path("corpus", "manifest.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def run_python(source, *arguments, timeout=120, **environment):
    """Run source in a new interpreter that can import `tests`, and return its output. It must exit with 0."""
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)]))
    # A free-threaded CPython would reserve a gibibyte of addresses, which is all that some tests allow it.
    environment.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(source), *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": path, "PYTHONIOENCODING": "utf-8", **environment},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def guide_snippet(page, word):
    """Return the manual's `py` block that holds `word`. Such a block needs something that its test provides."""
    blocks = (ROOT / "docs" / page).read_text("utf-8").split("```py\n")[1:]
    (snippet,) = [code for code in (block.partition("```")[0] for block in blocks) if word in code]
    return snippet
