"""What ordinary programs do with messages, against upb. Each module of this package has its own `rows()`."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterator

from bench.harness import Figure, Row


def rows() -> Iterator[Row | Figure]:
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            yield from importlib.import_module(f"{__name__}.{module.name}").rows()
