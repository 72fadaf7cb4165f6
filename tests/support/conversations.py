"""Generated conversations: chats and tool loops, with thinking, attachments and giants."""

import base64
import json
import random
import struct

from carrycost.budget import Policy, fit
from tests.support.apps import APIS, Chat, table, words
from tests.support.provider import Reply

POLICY = Policy(
    system=1000, tools=500, memory=300, history=3500, reserve=1000, headroom=1000, window=7300
)
_MODELS = {
    "anthropic": ("claude-sonnet-4-5", "claude-sonnet-4-6", "claude-opus-5-5"),
    "openai-chat": ("gpt-5.6", "gpt-4.1"),
    "openai-responses": ("gpt-5.6", "gpt-5.2"),
    "gemini": ("gemini-3.5-flash", "gemini-3.1-pro"),
}
_TEXTS = [
    "ok",
    *(words(count, count) for count in (8, 40, 120, 300, 700)),
    table(60),
    table(260),
    json.dumps([{"id": n, "state": "paid", "total": n * 7} for n in range(25)]),
    "注文は明日発送されます。" * 15,
    "def total(rows):\n    return sum(row[2] for row in rows)\n" * 12,
]
_GIANT = words(9000)
_QUESTIONS = _TEXTS[:4]


def png(width, height):
    head = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)
    return base64.b64encode(head + bytes(3000)).decode()


def image(api, data):
    url = f"data:image/png;base64,{data}"
    return {
        "anthropic": {
            "type": "image",
            "source": {"type": "base64", "media_type": "image/png", "data": data},
        },
        "openai-chat": {"type": "image_url", "image_url": {"url": url}},
        "openai-responses": {"type": "input_image", "image_url": url},
        "gemini": {"inlineData": {"mimeType": "image/png", "data": data}},
    }[api]


def is_pinned(message):
    return "PIN" in str(message)[:60]


def fitter(seed, changes):
    """Return a function that fits a chat's request, and adds the kinds of change to a set."""

    def fitted(chat):
        memory = f"A note for turn {chat.turns}." if seed % 5 == 0 else ""
        summarize = (lambda text: f"{len(text)} characters") if seed % 7 == 0 else None
        result = fit(chat.body(), POLICY, memory=memory, pin=is_pinned, summarize=summarize)
        changes.update(change.kind for change in result.changes)
        return result.request

    return fitted


def play(seed, provider, fitted, requests=18):
    """Run one conversation, sending `fitted(chat)` each time. Yield the chat, body and bill."""
    pick = random.Random(seed)
    api = APIS[seed % len(APIS)]
    chat = Chat(api, model=pick.choice(_MODELS[api]), system=words(pick.choice((5, 400))))
    thinks, loops = pick.random() < 0.7, pick.choice((0, 0.6, 0.9, 1))
    if api == "anthropic" and thinks and pick.random() < 0.5:
        chat.more["thinking"] = {"type": "enabled", "budget_tokens": 1024}
    chat.say(f"The task is number {seed}.")
    for number in range(requests):
        body = fitted(chat)
        billed = provider.bill(api, body)
        yield chat, body, billed
        calls = [("search", {"q": n}) for n in range(pick.choice((1, 1, 1, 3)))]
        calls = calls if pick.random() < loops else []
        text = pick.choice(_QUESTIONS) if not calls or pick.random() < 0.3 else ""
        reply = Reply(text, calls, pick.choice((20, 150)) * thinks)
        result = _GIANT if len(calls) == 1 and pick.random() < 0.05 else pick.choice(_TEXTS)
        chat.take(provider.answer(api, body, billed, reply), result)
        if not calls:
            chat.say(f"{'PIN ' * (number in (2, 5) and seed % 3 == 0)}{pick.choice(_TEXTS[:5])}")
        _vary(chat, pick, after_calls=bool(calls))


def _vary(chat, pick, after_calls):
    api, last, chance = chat.api, chat.messages[-1], pick.random()
    if chance < 0.06 and not after_calls and "PIN" not in str(last):
        key = "parts" if api == "gemini" else "content"
        last[key] = [image(api, png(960, 960))]
    elif chance < 0.12 and api != "gemini":
        chat.messages.append({"role": "system", "content": "Mind the time."})
    elif chance < 0.18 and api == "anthropic" and after_calls:
        last["content"].append({"type": "text", "text": "Also check the refunds."})
    elif chance < 0.24 and not after_calls:
        chat.say("And be quick.")
