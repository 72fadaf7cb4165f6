import pytest

from tests.support.provider_server import ProviderServer


@pytest.fixture
def server():
    with ProviderServer() as running:
        yield running


@pytest.fixture
def log(home):
    return home / "app.jsonl"


@pytest.fixture(autouse=True)
def _one_trust_store(monkeypatch):
    """Loading the certificates takes longer than a test, and loopback HTTP needs none."""
    monkeypatch.setattr("ssl.SSLContext.load_verify_locations", lambda *_, **__: None)
