"""The kernels on their own, in C, with guard pages round every buffer: see harness.c."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import support

HARNESS = Path(__file__).with_name("harness.c")
NATIVE = support.ROOT / "src" / "fastproto" / "_wire"
IS_X86 = platform.machine() == "x86_64"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the guard pages need mmap")


def lacking(what):
    if support.required("TOOLCHAINS"):
        pytest.fail(f"needs {what}", pytrace=False)
    pytest.skip(f"needs {what}")


def tool(name):
    return shutil.which(name) or lacking(name)


def run(*command):
    # A preloaded sanitizer is for the interpreter alone.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def build(compiler, folder, *flags):
    if not NATIVE.is_dir():
        pytest.skip("needs the sources")
    run(compiler, "-O1", "-Wall", "-Wextra", *flags, "-I", NATIVE, HARNESS, "-o", folder / "harness")
    return folder / "harness"


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=undefined"] if support.SANITIZED else ["-O2"]
    return build(tool("cc"), tmp_path_factory.mktemp("native"), *flags)


def usable(*command):
    default, *names = run(*command, "list").split()
    return default, names


@pytest.mark.parametrize("kernel", ["portable", "avx2", "avx512", "neon"])
def test_kernel_agrees_with_the_naive_codec(harness, kernel):
    if kernel not in usable(harness)[1]:
        pytest.skip(f"this CPU cannot run {kernel}")
    assert run(harness, kernel).startswith(f"{kernel} passed")


def test_avx512_is_the_default_where_it_runs(harness):
    default, names = usable(harness)
    assert default in names
    assert (default == "avx512") == ("avx512" in names)


@pytest.mark.skipif(not IS_X86, reason="needs an x86-64 CPU")
class TestOnX86:
    def test_choice_follows_the_cpu_and_the_system(self, harness):
        assert run(harness, "choice") == "choice passed\n"

    @pytest.mark.parametrize(
        ("cpu", "default", "names"),
        [
            ("Nehalem", "portable", ["portable"]),
            ("IvyBridge", "portable", ["portable"]),
            ("Haswell", "avx2", ["portable", "avx2"]),
            ("Haswell,-xsave", "portable", ["portable"]),
            ("Haswell,-bmi2", "portable", ["portable"]),
            ("EPYC-Rome", "portable", ["portable", "avx2"]),
            ("EPYC-Milan", "avx2", ["portable", "avx2"]),
        ],
    )
    @pytest.mark.skipif(support.SANITIZED, reason="qemu cannot run a sanitizer")
    def test_choice_on_an_emulated_cpu(self, harness, cpu, default, names):
        assert usable(tool("qemu-x86_64"), "-cpu", cpu, harness) == (default, names)

    def test_neon_under_emulation(self, tmp_path):
        qemu = tool("qemu-aarch64")
        harness = build(tool("aarch64-linux-gnu-gcc"), tmp_path, "-static")
        assert usable(qemu, harness) == ("neon", ["portable", "neon"])
        assert run(qemu, harness, "neon").startswith("neon passed")

    def test_avx512_on_models_of_its_instructions(self, harness, tmp_path):
        if "avx2" not in usable(harness)[1]:
            pytest.skip("the models need AVX2")
        if not Path("/usr/include/simde").is_dir():
            lacking("SIMDe (libsimde-dev)")
        flags = ["-DMODEL_AVX512", "-Wno-psabi", "-mavx2", "-mbmi", "-mbmi2", "-mlzcnt", "-mpopcnt"]
        assert run(build(tool("cc"), tmp_path, *flags), "avx512").startswith("avx512 passed")
