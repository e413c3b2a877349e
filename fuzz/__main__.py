"""Run one target under Atheris: `python -m fuzz TARGET CORPUS_FOLDER [libFuzzer's options]`."""

import importlib
import sys
from pathlib import Path

import atheris

name, corpus, *options = sys.argv[1:]

# The native code is instrumented by the compiler. These parsers are partly Python.
with atheris.instrument_imports(include=["fastproto"] if name in ("descriptors", "pickles", "records") else ["fuzz"]):
    target = importlib.import_module(f"fuzz.targets.{name}")

folder = Path(corpus)
folder.mkdir(parents=True, exist_ok=True)
for index, seed in enumerate(target.seeds()):
    (folder / f"seed-{index}").write_bytes(seed)

atheris.Setup([sys.argv[0], corpus, *options], target.run)
atheris.Fuzz()
