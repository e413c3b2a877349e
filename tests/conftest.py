"""Fixtures and settings for the whole suite. Only pytest is needed to load them."""

import importlib.util
import os

import pytest

from tests import support

# TensorFlow and JAX must not look for accelerators or cloud credentials.
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("NO_GCE_CHECK", "true")
os.environ.setdefault("TPU_SKIP_MDS_QUERY", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

if importlib.util.find_spec("hypothesis"):
    from hypothesis import HealthCheck, settings

    patient = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
    settings.register_profile("quick", max_examples=50, derandomize=True, **patient)
    settings.register_profile("thorough", max_examples=2000, derandomize=False, print_blob=True, **patient)
    settings.load_profile(os.environ.get("FASTPROTO_HYPOTHESIS", "quick"))


def pytest_configure():
    try:
        from google.protobuf.internal import api_implementation
    except ImportError:
        return
    if api_implementation.Type() != "upb":
        raise pytest.UsageError(
            f"the tests compare with protobuf's upb backend, not its {api_implementation.Type()} one: unset "
            "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION, or run pip install --force-reinstall --no-binary protobuf protobuf"
        )


@pytest.fixture(scope="session")
def shared():
    """The `shared` folder beside the checkout. Without it the test is skipped."""
    return support.shared_path()


class NeedsTensorFlow(pytest.Module):
    """Stands for a test module that cannot be imported here."""

    def collect(self):
        if support.required("TENSORFLOW"):
            pytest.fail("needs TensorFlow", pytrace=False)
        pytest.skip("needs TensorFlow", allow_module_level=True)


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent == support.ROOT / "tests" / "tensorflow" and not importlib.util.find_spec("tensorflow"):
        return NeedsTensorFlow.from_parent(parent, path=module_path)
    return None
