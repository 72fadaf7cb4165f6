import pytest

from carrycost.memory import Memory, RedisStore, SQLiteStore
from tests.support.memory import Clock, Scribe
from tests.support.redis_server import NOT_INSTALLED, PROGRAM, redis_server


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    if not PROGRAM:
        pytest.skip(NOT_INSTALLED)
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture
def redis(redis_url):
    from redis import Redis

    with Redis.from_url(redis_url, decode_responses=True) as client:
        client.flushall()
        yield client


@pytest.fixture(params=["sqlite", "redis"])
def open_store(request, home):
    """Each call opens the same store anew, as another server would."""
    if request.param == "sqlite":
        return lambda: SQLiteStore(home / "memory.db")
    request.getfixturevalue("redis")
    return lambda: RedisStore(request.getfixturevalue("redis_url"))


@pytest.fixture
def scribe():
    return Scribe()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory(scribe, clock):
    return Memory(scribe, store=SQLiteStore(":memory:"), clock=clock)
