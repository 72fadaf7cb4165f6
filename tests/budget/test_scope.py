"""Whose memory and names a request gets, however an app's code is interleaved."""

import asyncio
from contextvars import copy_context

import pytest

import carrycost
from carrycost.budget import Budget, BudgetWarning, scope
from carrycost.wire.scope import Scope, current_scope
from tests.support.apps import Chat, sdk_client


def streaming(user):
    with scope(conversation=user, memory=f"notes on {user}"):
        yield


def test_generators_that_end_out_of_order_leave_no_memory_behind():
    ann, bob = streaming("ann"), streaming("bob")
    next(ann), next(bob)
    list(ann)
    assert current_scope().memory == "notes on bob"
    list(bob)
    assert current_scope() == Scope()


def test_generator_may_end_in_another_context_as_in_a_web_servers_thread_pool():
    ann = streaming("ann")
    copy_context().run(next, ann)
    assert copy_context().run(list, ann) == []


def test_only_a_block_of_the_same_conversation_takes_the_memory_around_it():
    with scope(memory="notes on ann"), scope(conversation="ann"), scope(task="refund"):
        with scope(conversation="ann"):
            assert current_scope() == Scope("ann", "notes on ann", "", "refund")
        with scope(conversation="bob"):
            assert current_scope() == Scope("bob", None, "", "refund")


def test_callbacks_that_need_a_thread_finish_when_many_requests_wait_on_them(server):
    from anyio import to_thread

    async def memory(turn):
        return await to_thread.run_sync(str, "notes")

    async def crowd():
        to_thread.current_default_thread_limiter().total_tokens = 2
        client = carrycost.wrap(sdk_client("anthropic", server, is_async=True), budget, log=False)
        calls = [Chat("anthropic").say("Hi").create(client) for _ in range(4)]
        await asyncio.wait_for(asyncio.gather(*calls), 30)

    budget = Budget(memory=memory)
    asyncio.run(crowd())
    assert ["notes" in str(one.body) for one in server.received] == [True] * 4


def test_observing_says_that_it_leaves_memory_out(server):
    client = carrycost.wrap(sdk_client("anthropic", server), observe=True, log=False)
    with scope(memory="notes"), pytest.warns(BudgetWarning, match="only observes"):
        Chat("anthropic").say("Hi").send(client)
    assert "notes" not in str(server.received[0].body)


def test_side_call_is_a_cost_of_its_conversation_or_an_other_cost_and_never_a_task(server, log):
    client = carrycost.wrap(sdk_client("anthropic", server), Budget(), log=log)
    with scope(conversation="ann"):
        Chat("anthropic").say("Hello.").send(client)
        with scope(label="title"):
            Chat("anthropic").say("Name this chat.").send(client)
    with scope(label="memory summaries"):
        Chat("anthropic").say("Sum up the session.").send(client)
    carrycost.tasks.accept("ann")

    report = carrycost.tasks.report(log)
    assert [(task.id, task.requests) for task in report.tasks] == [("ann", 2)]
    assert [expense.name for expense in report.other_costs] == ["memory summaries"]
    assert report.cost_per_accepted_with_other == carrycost.usage(log).totals.cost
