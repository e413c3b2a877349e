"""The manual's Python blocks and the docstrings' examples run, and show what they say."""

import doctest
import importlib
import importlib.util
import pkgutil
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastproto
from fastproto.schemas.tensorflow import GraphDef, NodeDef
from tests import support

PAGES = [support.ROOT / "README.md", *sorted((support.ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
GENERATED = ("fastproto.schemas.", "fastproto.graph.ops", "fastproto.__main__")
# What a page, or a module and those below it, needs beyond NumPy.
NEEDS = {
    "README.md": ("pyarrow", "google.protobuf"),
    "arrow.md": ("pyarrow", "duckdb", "polars"),
    "configs.md": ("ruamel.yaml",),
    "dask.md": ("dask", "distributed", "pandas"),
    "batches.md": ("pyarrow",),
    "schemas.md": ("grpc_tools",),
    "migration.md": ("google.protobuf",),
    "fastproto.dask": ("dask", "pandas"),
    "fastproto.arrow": ("pyarrow",),
    "fastproto.beam": ("apache_beam",),
    "fastproto.compat": ("google.protobuf",),
    "fastproto.config._yaml": ("ruamel.yaml",),
    "fastproto.config._edit.yaml_syntax": ("ruamel.yaml",),
    "fastproto._cli.parquet_rows": ("pyarrow",),
    "fastproto._cli.parquet_tables": ("pyarrow",),
    "fastproto.batch._column": ("pyarrow",),
}


def module_names(name, folder):
    """Found without importing them, since an extra may be missing."""
    yield name
    for module in pkgutil.iter_modules([str(folder)]):
        if not f"{name}.{module.name}".startswith(GENERATED):
            yield from module_names(f"{name}.{module.name}", folder / module.name)


def need_packages_of(name):
    for owner, packages in NEEDS.items():
        for package in packages if f"{name}.".startswith(f"{owner}.") else ():
            pytest.importorskip(package)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def run_examples(test):
    report = []
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, out=report.append, clear_globs=False)
    assert not result.failed, "".join(report)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_page(page):
    need_packages_of(page.name)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(1))
        if block[1].startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block[1], names, page.name, str(page), line)
            run_examples(test)
            names = test.globs
        else:
            exec(compile("\n" * line + block[1], str(page), "exec"), names)


@pytest.mark.parametrize("name", list(module_names("fastproto", Path(fastproto.__file__).parent)))
def test_docstrings(name):
    need_packages_of(name)
    module = importlib.import_module(name)
    # Public classes name the public module as theirs, so the finder has to be told that they count here.
    defined = {
        key: value for key, value in vars(module).items() if name == "fastproto._errors" and isinstance(value, type)
    }
    for owner in (module, *defined.values()):
        for test in doctest.DocTestFinder().find(owner, globs=dict(vars(module))):
            run_examples(test)


def test_the_grpc_snippet_makes_a_call():
    grpc = pytest.importorskip("grpc")

    def on_place(order, context):
        return GraphDef(node=[order])

    with ThreadPoolExecutor(1) as pool:
        server = grpc.server(pool)
        port = server.add_insecure_port("127.0.0.1:0")
        with grpc.insecure_channel(f"127.0.0.1:{port}", options=[("grpc.enable_http_proxy", 0)]) as channel:
            names = {"grpc": grpc, "channel": channel, "on_place": on_place, "Order": NodeDef, "Receipt": GraphDef}
            exec(support.guide_snippet("schemas.md", "unary_unary"), names)
            service = grpc.method_handlers_generic_handler("shop.Till", {"Place": names["handler"]})
            server.add_generic_rpc_handlers([service])
            server.start()
            try:
                assert names["place"](NodeDef(name="tea"), timeout=30).node[0].name == "tea"
            finally:
                server.stop(None).wait()
