"""Each test has a process of its own, because the peers that other tests import turn the GIL on."""

import sysconfig

import pytest

from tests.safety import stress
from tests.support import ROOT, run_python

SOURCE = ROOT / "src"
EXTENSIONS = sorted(".".join(pyx.relative_to(SOURCE).with_suffix("").parts) for pyx in SOURCE.rglob("*.pyx"))


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded CPython")
def test_importing_every_extension_leaves_the_gil_off():
    program = """
        import importlib, sys
        for name in sys.argv[1:]:
            importlib.import_module(name)
            print(name, sys._is_gil_enabled())
    """
    assert "fastproto._codec" in EXTENSIONS
    # PYTHON_GIL=0 would keep it off whatever the extensions declare.
    assert run_python(program, *EXTENSIONS, PYTHON_GIL="").splitlines() == [f"{name} False" for name in EXTENSIONS]


@pytest.mark.parametrize("scenario", stress.SCENARIOS)
def test_stress(scenario):
    assert run_python("from tests.safety.stress import main; main()", scenario).strip() == f"{scenario} passed"
