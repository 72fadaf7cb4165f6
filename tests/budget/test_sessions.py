"""What a Budget does over many requests: the cache plan, calibration and shared state."""

import json
import random
import shutil
import socket
import subprocess
import warnings
from types import SimpleNamespace

import pytest

from carrycost import InputError, Usage
from carrycost.budget import Budget, BudgetError, BudgetWarning, Policy, fit
from carrycost.budget.cache.records import Account, CacheRecords, Feature, SeenPrefix
from carrycost.budget.call import BudgetedCall
from carrycost.budget.conversation import Conversation
from carrycost.budget.state import BudgetState
from carrycost.integrations.exchange import Exchange, Setup
from carrycost.wire.binding import Binding
from carrycost.wire.fields import Billed
from carrycost.wire.forms import FORMS
from carrycost.wire.usage import read_response
from tests.support import conversations
from tests.support.apps import APIS, Chat, words
from tests.support.pages import FORMATS
from tests.support.provider import Provider, Reply
from tests.support.provider_rules import Refused

pytestmark = pytest.mark.filterwarnings("error::carrycost.budget.BudgetWarning")
POLICY = Policy(system=4000, tools=2000, memory=3000, history=8000)
CALL = Reply("", [("search", {"q": "x"})], thinking=30)


class App:
    """Sends as a wrapped client does, without the HTTP. Each budget stands for a process."""

    def __init__(self, processes=1, observe=False, policy=POLICY, **options):
        self.provider, self.bodies, self.bills, self.refusals = Provider(), [], [], 0
        self.new_budget = lambda: Budget(policy, clock=self.provider.clock, **options)
        self.budgets, self.observe = [self.new_budget() for _ in range(processes)], observe

    def send(self, chat, reply=Reply(thinking=30), result="Nothing.", after=20):  # noqa: B008
        self.provider.now += after
        budgets = self.budgets or [self.new_budget()]
        setup = Setup.of(budgets[len(self.bills) % len(budgets)], self.observe, False)
        exchange = Exchange(setup, FORMS[chat.api], chat.body())
        try:
            bill = self.provider.bill(chat.api, exchange.body)
        except Refused as refusal:
            self.refusals += 1
            if not exchange.refused(400, str(refusal)):
                raise
            bill = self.provider.bill(chat.api, exchange.body)
        answer = self.provider.answer(chat.api, exchange.body, bill, reply)
        exchange.finish(read_response(chat.api, answer))
        chat.take(answer, result)
        self.bodies.append(json.dumps(exchange.body))
        self.bills.append(bill)
        return exchange.body

    def talk(self, turns, chat=None, *, size=400, after=20):
        chat = chat or Chat("anthropic", model="claude-opus-5-5", system=words(1500))
        for _ in range(turns):
            self.send(chat.say(words(size, chat.turns)), after=after)
        return chat

    @property
    def cost(self):
        return sum(bill.cost for bill in self.bills)

    @property
    def misses(self):
        """Count the requests that did not read all that the one before had cached."""
        pairs = zip(self.bills, self.bills[1:], strict=False)
        return sum(now.read < before.read + before.write for before, now in pairs)


def names(body):
    return [one["name"] for one in body["tools"]]


@pytest.mark.parametrize("api", APIS)
def test_trims_are_rare_and_deep(api):
    app = App()
    app.talk(60, Chat(api, system=words(1500)))
    assert 3 <= app.misses <= 7
    assert 0.6 < sum(bill.prompt - 2100 for bill in app.bills[20:]) / 40 / 8000 < 0.9


@pytest.mark.parametrize("text", ["a b c ", "wonderful weather "])
def test_limit_holds_in_billed_tokens_however_dense_the_text_is(text):
    app, chat = App(), Chat("openai-chat", tools=())
    for _ in range(30):
        app.send(chat.say(text * 150))
    assert 7200 < max(bill.prompt for bill in app.bills) < 8100


def test_ratio_is_learnt_for_each_model():
    app = App()
    app.send(Chat("openai-chat", tools=()).say("a b c " * 1000))
    assert app.budgets[0].ratio("gpt-5.6") == pytest.approx(3.3, rel=0.05)  # 3,000 for 900
    assert app.budgets[0].ratio("gpt-4.1") == 1.1


def test_dense_history_does_not_get_a_system_prompt_refused():
    app, chat = App(), Chat("anthropic", system=words(3000))
    app.send(chat.say("Hello"))
    for _ in range(6):
        app.send(chat.say("a b c " * 400))
    assert len(app.bills) == 7
    assert app.budgets[0].ratio(chat.model) > 1.5 * app.bills[0].prompt / 4000


def test_images_are_calibrated_apart_from_text():
    fits = []
    app, chat = App(on_fit=fits.append), Chat("openai-chat", tools=())
    for _ in range(3):
        picture = conversations.image(chat.api, conversations.png(1400, 1400))
        chat.messages.append({"role": "user", "content": [picture]})
        app.send(chat)
    assert fits[0].after.total > 2 * app.bills[0].prompt
    assert fits[2].after.total == pytest.approx(app.bills[2].prompt, rel=0.03)
    assert app.budgets[0].ratio(chat.model) == 1.1


def test_old_results_shrink_early_while_the_cache_has_expired():
    prompts = {}
    for pause in (20, 4000):
        app, chat = App(ttl="5m"), Chat("anthropic", system=words(1500)).say("The task.")
        for step in range(7):
            app.send(chat, CALL, words(800, step))
        app.send(chat, after=pause)
        prompts[pause] = app.bills[-1].prompt
    assert prompts[4000] < 6500 < 8000 < prompts[20]


@pytest.mark.parametrize("api", APIS)
def test_pause_alone_loses_nothing_that_was_written(api):
    app, chat = App(ttl=None), Chat(api)
    app.send(chat.say("Hello"))
    app.send(chat.say(words(5500)))
    given = chat.say("What does clause 4 say?").body()
    assert app.send(chat, after=4000) == given


@pytest.mark.parametrize("api", APIS)
def test_without_a_policy_nothing_is_trimmed_cut_or_warned_of(api):
    app = App(policy=None, ttl=None)
    chat = Chat(api, system=words(9000), tools=[f"t{n}" for n in range(900)])
    app.send(chat.say("Hello"), CALL, words(90_000))
    app.send(chat)
    given = chat.say("More").body()
    assert app.send(chat, after=4000) == given


def test_without_a_policy_memory_is_sent_whole():
    app = App(policy=None, memory=lambda turn: words(70_000))
    app.send(Chat("anthropic").say("Hello"))
    assert words(70_000) in app.bodies[0]


def test_option_that_needs_a_policy_says_so():
    with pytest.warns(BudgetWarning, match="without a policy"):
        Budget(summarize=str)


@pytest.mark.parametrize("policy", [POLICY, None])
def test_request_that_the_provider_finds_too_long_is_trimmed_only_under_a_policy(policy):
    app, chat = App(policy=policy), Chat("anthropic").say("The task.")
    app.provider = Provider(5000)
    app.send(chat, CALL, words(4000) + words(1000))
    if policy:
        assert "were removed" in json.dumps(app.send(chat))
    else:
        with pytest.raises(Refused, match="too long"):
            app.send(chat)
    assert app.refusals == 1


def test_strict_budget_refuses_what_another_sends():
    chat = Chat("anthropic", max_tokens=20_000).say("Hello")
    with pytest.raises(BudgetError, match="answer: 20,000 tokens, 4,000 over"):
        App(strict=True).send(chat)
    with pytest.warns(BudgetWarning, match="answer is over the policy's limit of 16,000"):
        assert App().send(chat)["max_tokens"] == 20_000


@pytest.mark.parametrize("api", APIS)
def test_memory_that_changes_every_turn_leaves_the_history_cached(api):
    app = App(memory=lambda turn: words(800, turn.message))
    app.talk(8, Chat(api, system=words(1500)))
    last, before = app.bills[-1], app.bills[-2]
    assert last.read > before.prompt - 1000
    assert last.uncached > 800


def test_memory_keeps_bound_thinking_valid_through_tool_loops():
    app = App(memory=lambda turn: words(800, turn.message))
    chat = Chat("anthropic", model="claude-opus-5-5", system=words(1500))
    for turn in range(4):
        chat.say(f"Question {turn}")
        for _ in range(12):
            app.send(chat, CALL)
        app.send(chat)
    assert app.refusals == 0
    assert app.bodies[-1].count('"signature"') == 12  # all of the turn in progress
    assert app.bills[-1].read == app.bills[-2].prompt
    assert app.bills[39].read > app.bills[26].read + 300  # a new turn finds the last one's start


def test_stable_memory_is_cached_ahead_of_the_history():
    app = App(memory=lambda turn: SimpleNamespace(stable=words(900), relevant=turn.message[:40]))
    app.talk(4)
    assert app.bodies[-1].index(words(900)) < app.bodies[-1].index(words(400, 0) + '"')
    assert app.misses == 0


@pytest.mark.parametrize("change", ["system", "memory"])
def test_change_before_bound_thinking_removes_that_thinking(change):
    notes = ["Likes tea."] * (change == "memory")
    app = App(memory=lambda turn: "".join(notes))
    chat = app.talk(3)
    notes.clear()
    chat.system += " It is Friday." * (change == "system")
    app.talk(3, chat)
    assert (app.refusals, app.bodies[-1].count('"signature"')) == (0, 2)


def test_thinking_that_the_provider_finds_unbound_is_removed_once():
    app = App()
    chat = app.talk(3)
    chat.messages[0]["content"] = "The app rewrote this."
    app.talk(3, chat)
    assert app.refusals == 1


@pytest.mark.parametrize("api", APIS)
def test_stateless_processes_send_exactly_what_one_process_would(api):
    apps = [App(processes, stateless=True, ttl="5m") for processes in (0, 1, 3)]
    for app in apps:
        app.talk(40, Chat(api, system=words(1500)), after=400)
    assert apps[0].bodies == apps[1].bodies == apps[2].bodies


@pytest.mark.parametrize("processes", [0, 2, 5])
def test_processes_that_share_nothing_agree_without_being_told(processes):
    app = App(processes)
    app.talk(50)
    assert app.refusals == 0
    assert app.misses <= 10


@pytest.mark.parametrize("seed", range(24))
def test_generated_conversation_stays_valid_with_calibration_and_pauses(seed):
    warnings.filterwarnings("ignore", ".*history is over")  # by results that were not yet seen
    processes = 1 + 2 * (seed % 5 == 0)
    provider, pick = Provider(conversations.POLICY.request_budget), random.Random(seed)
    options = {"pin": conversations.is_pinned, "clock": provider.clock}
    options["memory"] = (lambda turn: turn.message[:99]) if seed % 3 == 0 else None
    options["state"] = {} if processes > 1 else None
    budgets = [Budget(conversations.POLICY, **options) for _ in range(processes)]
    exchanges = []

    def fitted(chat):
        provider.now += pick.choice((5, 5, 5, 500, 5000))
        setup = Setup.of(pick.choice(budgets), False, False)
        exchanges.append(Exchange(setup, FORMS[chat.api], chat.body()))
        return exchanges[-1].body

    for _, body, bill in conversations.play(seed, provider, fitted):
        assert f"The task is number {seed}." in json.dumps(body)
        exchanges[-1].finish(Billed(usage=Usage(bill.prompt)))


def test_stateless_tools_have_one_order():
    app = App(0, stateless=True)
    orders = [names(app.send(Chat("anthropic", tools=tools).say("Hi"))) for tools in ("ab", "ba")]
    assert orders == [["a", "b"], ["a", "b"]]


def summarizer(calls):
    return lambda transcript: calls.append(transcript) or f"Summary {len(calls)}"


def assert_store_makes_processes_one(store):
    calls, alone_calls = [], []
    alone = App(summarize=summarizer(alone_calls), ttl=None)
    many = App(0, summarize=summarizer(calls), ttl=None, state=store)
    for app in (alone, many):
        app.talk(20, app.talk(1, app.talk(13), after=4000))
    assert many.bodies == alone.bodies
    assert len(calls) == 2
    assert calls[1].startswith("Summary of what came before: Summary 1")


def test_shared_mapping_makes_many_processes_act_as_one():
    assert_store_makes_processes_one({})


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")
def test_redis_does_too_and_its_keys_expire(home):
    import redis

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            next(line for line in process.stdout if b"Ready to accept" in line)
            store = redis.Redis("127.0.0.1", port)
            assert_store_makes_processes_one(store)
            assert all(store.ttl(key) > 86_400 for key in store.scan_iter())
        finally:
            process.terminate()


def test_first_state_format_is_still_understood():
    sample = json.loads((FORMATS / "budget-state-v1.json").read_text())
    fits, state = [], {key: json.dumps(value).encode() for key, value in sample.items()}
    budget = Budget(POLICY, state=state, freeze_tools=True, on_fit=fits.append)
    chat = Chat("anthropic", tools=("other",)).say("Hello")
    chat.messages.append({"role": "assistant", "content": "Done."})
    assert budget.ratio(chat.model) == 2.5
    conversation = Conversation(FORMS[chat.api], chat.say("Again").body())
    with pytest.warns(BudgetWarning, match="frozen; the first were sent"):
        BudgetedCall(budget, conversation, binding=Binding("named since"))
    assert names(fits[0].request) == ["search"]


def test_what_the_first_state_format_has_learnt_of_prefixes_is_still_understood():
    sample = json.loads((FORMATS / "budget-state-v1-prefixes.json").read_text())
    records = CacheRecords(BudgetState({key: json.dumps(one) for key, one in sample.items()}))

    prefix = records.get(SeenPrefix, 5268910847347905590)
    assert (prefix.role, prefix.weight, prefix.ttl) == ("tools", 410, 300_000)
    assert records.get(Feature, prefix.feature).tallies["tools0"].returned == [430, 430]
    assert records.get(Account, prefix.feature).bare == 6603.65


def test_store_that_is_down_costs_no_answer():
    class Down(dict):
        def get(self, key):
            raise ConnectionError("no store")

    app = App(state=Down())
    with pytest.warns(BudgetWarning, match="no store"):
        app.talk(20)
    assert max(bill.prompt for bill in app.bills) < 11_000


def test_failing_summary_warns_once_per_trim_and_the_request_goes():
    app = App(summarize=lambda transcript: 1 / 0)
    with pytest.warns(BudgetWarning, match="ZeroDivisionError") as caught:
        app.talk(20)
    assert len(caught) == app.misses == 1


@pytest.mark.parametrize(
    ("returned", "warning"),
    [
        (lambda turn: 1 / 0, "memory was left out.*ZeroDivisionError"),
        (lambda turn: fit(0), "body"),
        (lambda turn: ["Tea"], "returned a list"),
    ],
)
def test_failing_memory_warns_and_the_request_goes(returned, warning):
    chat = Chat("anthropic").say("Hello")
    given = chat.body()
    with pytest.warns(BudgetWarning, match=warning):
        assert App(memory=returned, ttl=None).send(chat) == given


def test_system_prompt_that_keeps_growing_is_warned_of():
    app, chat = App(), Chat("anthropic", system=words(300))
    for turn in range(5):
        chat.system += words(50, turn)
        app.talk(1, chat, size=5)
    chat.system += words(50)
    with pytest.warns(BudgetWarning, match="system keeps growing"):
        app.talk(1, chat, size=5)


def test_growth_from_one_conversation_to_the_next_reaches_the_callback():
    seen = []
    app = App(on_growth=seen.append)
    for count in range(1, 11):
        app.send(Chat("anthropic", tools=[f"t{n}" for n in range(count)]).say(f"Hi {count}"))
    assert [(one.category, one.rises, one.conversation) for one in seen] == [("tools", 9, "")]


def test_history_is_reported_only_when_it_grows_past_its_limit_untrimmed():
    seen = []
    App(on_growth=seen.append).talk(30)
    assert not seen
    App(on_growth=seen.append, observe=True).talk(30)
    assert {one.category for one in seen} == {"history"}
    assert seen[0].tokens > seen[0].limit == 8000


@pytest.mark.parametrize(
    "options", [{"ttl": "2h"}, {"ratio": 0}, {"memory": "text"}, {"window": 5}]
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(InputError):
        Budget(**options)


def billed(setup, body, tokens):
    Exchange(setup, FORMS["anthropic"], body).finish(Billed(usage=Usage(tokens)))


@pytest.mark.parametrize("text", [100, 9000])
def test_one_users_long_file_behind_a_url_changes_nothing_for_the_next(text):
    fits = []
    setup = Setup.of(Budget(on_fit=fits.append), False, False)
    document = {"type": "document", "source": {"type": "url", "url": "https://example.com/a.pdf"}}
    for user in ("Ann", "Bob"):
        chat = Chat("anthropic", system=words(2500), tools=())
        asked = [document, {"type": "text", "text": f"{user}: {words(text)}"}]
        chat.messages.append({"role": "user", "content": asked})
        billed(setup, chat.body(), 150_000)
    assert fits[1].after == fits[0].after


def test_system_prompt_that_only_calibration_finds_too_long_is_sent_with_a_warning():
    setup = Setup.of(Budget(POLICY, strict=True), False, False)
    billed(setup, Chat("anthropic", system=words(2500)).say("Hi").body(), 20_000)
    with pytest.warns(BudgetWarning, match="system is over .* 4,000"):
        billed(setup, Chat("anthropic", system=words(2500)).say("Hello").body(), 3000)


@pytest.mark.parametrize(
    ("more", "learns"),
    [({}, True), ({"context_management": {"edits": []}}, False), ({"mcp_servers": [{}]}, False)],
)
def test_nothing_is_learnt_from_a_prompt_that_the_provider_edits(more, learns):
    setup, chat = Setup.of(Budget(), False, False), Chat("anthropic", **more)
    before = setup.budget.ratio(chat.model)
    billed(setup, chat.say(words(20_000)).body(), 5000)
    assert (setup.budget.ratio(chat.model) < before) is learns


def test_history_that_the_provider_holds_is_warned_of_once_it_passes_the_limit():
    setup = Setup.of(Budget(POLICY), False, False)
    chat = Chat("anthropic", thread={"type": "continue", "previous_message_id": "msg_1"}).say("Hi")
    billed(setup, chat.body(), 8000)
    with pytest.warns(BudgetWarning, match="cannot be trimmed.*thread=False"):
        billed(setup, chat.body(), 9000)
