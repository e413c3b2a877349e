"""The check of the layers finds each kind of fault, and only faults."""

import pytest

pytest.importorskip("Cython")

from scripts.check_layers import faults

SOUND = {
    "__init__.py": "",
    "low/__init__.py": "",
    "low/core.pyx": 'include "first.pxi"\ninclude "outer.pxi"\n',
    "low/first.pxi": "cdef int one(three):\n    cdef int two = 1\n    return two + three + f()\ncdef int f(): pass\n",
    "low/outer.pxi": 'include "inner.pxi"\ncdef int three():\n    return two()\n',
    "low/inner.pxi": "cdef struct Pair:\n    int a\ncdef enum:\n    LIMIT = 1\ncdef int two():\n    return one(0)\n",
    "high/__init__.py": "from fastproto.low import core\n",
    "high/tool.pyx": "from fastproto.low.core cimport one\nclass Plain(dict):\n    pass\n",
    "high/tool.pxd": "",
}


def faults_with(root, changes):
    (root / ".importlinter").write_text("[importlinter:contract:layers]\nlayers =\n    (high)\n    low\n")
    for name, text in {**SOUND, **changes}.items():
        path = root / "src" / "fastproto" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return faults(root)


def test_a_sound_tree_passes_though_locals_have_later_names(tmp_path):
    assert faults_with(tmp_path, {}) == []


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("low/first.pxi", "cdef int one():\n    return two()\n", "first.pxi:2: two is defined later"),
        ("low/first.pxi", "cdef int one():\n    return LIMIT\n", "first.pxi:2: LIMIT is defined later"),
        ("low/first.pxi", "cdef int one(Pair* pair):\n    pass\n", "first.pxi:1: Pair is defined later"),
        ("low/first.pxi", "cdef int two()\ncdef int one():\n    return two()\n", "first.pxi:3: two is defined later"),
        ("low/inner.pxi", "cdef int two():\n    return three()\n", "inner.pxi:2: three is defined later"),
        ("low/first.pxi", "def one():\n    import fastproto.high\n", "first.pxi:2: fastproto.high stands above"),
        ("low/first.pxi", "from fastproto.high.tool cimport x\n", "first.pxi:1: fastproto.high.tool stands above"),
        ("low/first.pxi", "from google.protobuf import message\n", "first.pxi:1: only compat may import"),
        ("low/helper.py", "from fastproto.high import tool\n", "helper.py:1: fastproto.high.tool stands above"),
        ("high/tool.pyx", "cdef int two():\n    return 2\n", "two is defined in high"),
    ],
)
def test_each_fault_is_named(tmp_path, name, text, complaint):
    (found,) = faults_with(tmp_path, {name: text})
    assert complaint in found


def test_a_circle_through_an_extension_is_found(tmp_path):
    changes = {"low/helper.py": "from fastproto.low import core\n", "low/core.pyx": "import fastproto.low.helper\n"}
    (found,) = faults_with(tmp_path, changes)
    assert found.startswith("a circle of imports")
