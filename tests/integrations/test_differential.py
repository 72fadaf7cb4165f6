"""Many users' generated traffic through a bare and a wrapped client of each SDK.

What the model sees must be the same, and nothing of one user may be in another's request.
"""

import asyncio
import inspect
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

import pytest

import carrycost
from carrycost import tasks
from carrycost.budget import Budget, scope
from tests.support.apps import APIS, Chat, log_lines, sdk_client, table, tool, words
from tests.support.provider import Provider, Reply

pytestmark = pytest.mark.filterwarnings("error::carrycost.budget.BudgetWarning")
USERS = [f"USER{number}X" for number in range(6)]
TURNS = 4
LONG_SYSTEM, CONTRACT = words(6000), words(90_000)  # each is over a limit of the default policy
MAX_TOKENS = {"anthropic": "max_tokens", "openai-responses": "max_output_tokens"}


class Session(NamedTuple):
    user: str
    requests: list
    client: Any
    ledger: tasks.Ledger


@cache
def requests_of(api, user):
    """Return a user's requests. All users open with the same words, and have their own tools."""
    pick, number = random.Random(f"{api} {user}"), USERS.index(user)
    more = {MAX_TOKENS.get(api, "max_completion_tokens"): pick.choice([500, 20_000])}
    chat = Chat(api, system=LONG_SYSTEM if number % 3 else "Be brief.", **more)
    provider, requests, reply = Provider(10**6), [], Reply()
    for turn in range(TURNS):
        count = 100 if (number, turn) == (1, 1) else pick.randint(1, 3)
        chat.tools = [tool(api, f"{user}_{name}") for name in range(count)]
        text = CONTRACT if (number, turn) == (2, 1) else words(pick.choice([5, 1500]), turn)
        if reply.text:
            chat.say(f"{user} {text}" if turn else "Hello")
        request = Chat(api, system=chat.system, **more)
        request.tools, request.messages = chat.tools, list(chat.messages)
        requests.append(request)
        reply = pick.choice([Reply(words(200, turn)), Reply("", [(f"{user}_0", {"q": user})])])
        chat.through(provider, chat.body(), reply, f"{user}\n{table(pick.choice([3, 900]))}")
    return [(request, pick.random() < 0.5) for request in requests]


def steps(session):
    with working_for(session) as client:
        for request, stream in session.requests:
            response = request.create(client, stream=stream)
            yield list(response) if stream else response


async def async_steps(session):
    with working_for(session) as client:
        for request, stream in session.requests:
            response = await request.create(client, stream=stream, is_async=True)
            yield [event async for event in response] if stream else response


def in_threads(sessions):
    with ThreadPoolExecutor(len(sessions)) as pool:
        list(pool.map(lambda session: list(steps(session)), sessions))


def in_generators(sessions):
    list(zip_longest(*map(steps, sessions)))


def in_generators_that_change_context(sessions):
    """A web server runs each step of a streaming response in a fresh copy of its context."""
    generators = list(map(steps, sessions))
    for generator in generators * (TURNS + 1):
        copy_context().run(next, generator, None)


async def in_tasks(sessions):
    async def drain(session):
        return [step async for step in async_steps(session)]

    await asyncio.gather(*map(drain, sessions))


async def in_async_generators(sessions):
    for generator in list(map(async_steps, sessions)) * (TURNS + 1):
        await anext(generator, None)


@contextmanager
def working_for(session):
    with scope(conversation=session.user), session.ledger.task(session.user):
        yield session.client


def run(way, api, server, client_for, ledger):
    is_async = inspect.iscoroutinefunction(way)
    client = client_for(sdk_client(api, server, is_async=is_async))
    sessions = [Session(user, requests_of(api, user), client(user), ledger) for user in USERS]
    server.received.clear()
    asyncio.run(way(sessions)) if is_async else way(sessions)
    assert server.refused == []
    return [one.body for one in server.received]


def seen(value):
    """Return a body without what no model sees, and with one spelling for a single text."""
    if isinstance(value, list):
        items = [seen(item) for item in value]
        is_text = len(items) == 1 and str(items[0].get("type")).endswith("text")
        return items[0]["text"] if is_text else items
    if not isinstance(value, dict):
        return value
    hidden = re.compile(r"cache_control|prompt_cache_\w+|stream_options")
    return {
        key: item if key in ("required", "enum") else seen(item)
        for key, item in value.items()
        if not hidden.fullmatch(key)
    }


def by_user(bodies):
    found = {user: [] for user in USERS}
    for body in bodies:
        (user,) = set(re.findall(r"USER\dX", json.dumps(body)))  # and nobody else
        found[user].append(seen(body))
    return found


WAYS = [in_threads, in_generators, in_generators_that_change_context, in_tasks, in_async_generators]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("api", APIS)
def test_model_sees_the_same_and_each_call_is_recorded_for_its_user(api, way, server, log, home):
    def wrapped(client):
        client = carrycost.wrap(client, log=log)
        return lambda user: client

    server.window, ledger = 10**6, tasks.Ledger(home / "ledger.jsonl")
    bare = run(way, api, server, lambda client: lambda user: client, ledger)
    assert by_user(run(way, api, server, wrapped, ledger)) == by_user(bare)

    report = tasks.report(ledger.path)
    assert {task.id: task.requests for task in report.tasks} == dict.fromkeys(USERS, TURNS)
    assert report.complete
    assert sorted(line["conversation"] for line in log_lines(log)) == sorted(USERS * TURNS)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("api", APIS)
def test_each_request_has_its_own_users_memory_and_no_other(api, way, server, home):
    def bound(client):
        budget = Budget(memory=lambda turn: f"Notes on {turn.user}")
        client = carrycost.wrap(client, budget, log=False)
        own = {user: f"Notes on {user}" for user in USERS[::2]}
        return lambda user: carrycost.bind(
            client, user=user, conversation="1", memory=own.get(user)
        )

    server.window = 10**6
    requests = by_user(run(way, api, server, bound, tasks.Ledger(home / "ledger.jsonl")))
    for user, bodies in requests.items():
        assert [json.dumps(body).count(f"Notes on {user}") for body in bodies] == [1] * TURNS
