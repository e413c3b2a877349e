"""Build the extensions: one for each `.pyx` under `src/`.

FASTPROTO_SANITIZE=1 builds with AddressSanitizer and UndefinedBehaviorSanitizer, and =thread with ThreadSanitizer.
"""

from __future__ import annotations

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path("src")
WIRE = SOURCE / "fastproto" / "_wire"
SANITIZERS = {
    "0": [],
    "1": ["-fsanitize=address,undefined", "-fno-sanitize-recover=undefined"],
    "thread": ["-fsanitize=thread"],
}[os.environ.get("FASTPROTO_SANITIZE") or "0"]
DIRECTIVES = {
    "language_level": 3,
    "binding": False,
    "auto_pickle": False,
    "cdivision": True,
    "freethreading_compatible": True,
    "embedsignature": True,
    "embedsignature.format": "clinic",
}


class BuildExtensions(build_ext):
    """Run Cython only for a build, so that reading the metadata or making an sdist is quick."""

    def run(self) -> None:
        translated = cythonize(
            self.extensions,
            build_dir="build/cython",
            include_path=[SOURCE.as_posix()],
            compiler_directives=DIRECTIVES,
        )
        sources = {extension.name: extension.sources for extension in translated}
        for extension in self.extensions:
            extension.sources = sources[extension.name]
        super().run()

    def build_extensions(self) -> None:
        """Choose the flags once the compiler is known. None of them names a CPU."""
        compile_flags: list[str] = []
        link_flags: list[str] = []
        if self.compiler.compiler_type == "msvc":
            compile_flags = ["/O2", "/std:c11", "/utf-8"]
        elif SANITIZERS:
            compile_flags = [
                "-O1",
                "-g1",
                "-DFP_SANITIZE",
                "-fno-strict-aliasing",
                "-fno-omit-frame-pointer",
                *SANITIZERS,
            ]
            link_flags = SANITIZERS
        else:
            compile_flags = ["-O2", "-g0", "-fno-strict-aliasing", "-fvisibility=hidden"]
        for extension in self.extensions:
            extension.extra_compile_args += compile_flags
            extension.extra_link_args += link_flags
        super().build_extensions()


def extension_for(pyx: Path) -> Extension:
    name = ".".join(pyx.relative_to(SOURCE).with_suffix("").parts)
    sources = [pyx, WIRE / "simd" / "kernel.c"] if name == "fastproto._codec" else [pyx]
    return Extension(
        name,
        [path.as_posix() for path in sources],
        include_dirs=[WIRE.as_posix(), pyx.parent.as_posix()],
        depends=sorted(path.as_posix() for path in SOURCE.rglob("*.h")),
    )


setup(
    ext_modules=[extension_for(pyx) for pyx in sorted(SOURCE.rglob("*.pyx"))],
    cmdclass={"build_ext": BuildExtensions},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
