import pytest

from fastproto._columns import schedule


@pytest.fixture(params=[1, 3], ids=["one thread", "three threads"])
def threads(request, monkeypatch):
    """A number of threads, with parts so small that a few rows make several."""
    monkeypatch.setattr(schedule, "SMALLEST_PART", 16)
    return request.param
