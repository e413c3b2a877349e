import gc
import importlib
import sys

import pytest

from fastproto._codegen import generate
from tests.schema.samples import PROTOS, ROOT_FILES, sample


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """A folder that holds the sample schema as the package `app.protos`."""
    pytest.importorskip("grpc_tools")
    root = tmp_path_factory.mktemp("project")
    generate(ROOT_FILES, str(root / "app" / "protos"), [str(PROTOS)])
    return root


@pytest.fixture
def import_from(monkeypatch):
    """Import a module from a folder, and forget all that came from that folder afterwards."""
    folders = []

    def run(folder, name):
        folders.append(str(folder))
        monkeypatch.syspath_prepend(folder)
        return importlib.import_module(name)

    before = set(sys.modules)
    yield run
    new = {name: vars(sys.modules[name]) for name in set(sys.modules) - before}
    places = {name: [each.get("__file__") or "", *each.get("__path__", ())] for name, each in new.items()}
    for name in new:
        if any(place.startswith(tuple(folders)) for place in places[name]):
            del sys.modules[name]
    del new
    sample.cache_clear()  # It may hold classes of those modules.
    gc.collect()
