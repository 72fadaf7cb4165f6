"""One model call through the user's own SDK client. No SDK is imported."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial, reduce
from inspect import isawaitable, iscoroutinefunction, unwrap
from typing import Any, Literal, NamedTuple

from carrycost.errors import InputError
from carrycost.memory.transcript import encodable
from carrycost.wire.parts import Json
from carrycost.wire.scope import scope

Tier = Literal["summaries", "episodes"]


class Prompt(NamedTuple):
    """What a memory asks of a model."""

    tier: Tier
    model: str
    instructions: str  # the same for every user
    text: str
    max_tokens: int
    cache: bool  # whether the instructions are worth caching


class Answer(NamedTuple):
    """What the model said. One that was cut off or refused is not `complete`."""

    text: str
    complete: bool = True


Ask = Callable[[Prompt], Any]  # gives an Answer or its text, now or when awaited


class Models(NamedTuple):
    ask: Ask
    is_async: bool
    cheap: str = ""
    strong: str = ""


def models_of(client: Any) -> Models:
    """Return how to ask through this client, and its provider's usual two models."""
    for path, request, read, cheap, strong in _PROVIDERS:
        if _method(client, path):
            # The client itself is held, since Google's closes when it is collected.
            ask = partial(_through, client, path, request, read)
            return Models(ask, iscoroutinefunction(unwrap(_method(client, path))), cheap, strong)
    if callable(client):
        return Models(client, any(map(iscoroutinefunction, (unwrap(client), client.__call__))))
    raise InputError(
        f"a {type(client).__name__} cannot write memory; pass a client of the anthropic, openai "
        "or google-genai package, or a function from a Prompt to its answer"
    )


def labelled_answer(ask: Ask, prompt: Prompt) -> Answer:
    """Ask under the tier's name, which a wrapped client writes to its log."""
    with scope(label=f"memory {prompt.tier}"):
        return _tidy(ask(prompt))


async def labelled_answer_async(ask: Ask, prompt: Prompt) -> Answer:
    with scope(label=f"memory {prompt.tier}"):
        said = await asyncio.to_thread(ask, prompt)  # a synchronous client would block the loop
        return _tidy(await said if isawaitable(said) else said)


def _tidy(said: Answer | str) -> Answer:
    answer = Answer(said) if isinstance(said, str) else said
    return Answer(encodable(answer.text).strip(), answer.complete)


def _method(client: Any, path: str) -> Any:
    return reduce(lambda on, name: getattr(on, name, None), path.split("."), client)


def _through(
    client: Any,
    path: str,
    request: Callable[[Prompt], Json],
    read: Callable[[Any], Answer],
    prompt: Prompt,
) -> Answer | Awaitable[Answer]:
    response = _method(client, path)(**request(prompt))

    async def later() -> Answer:
        return read(await response)

    return later() if isawaitable(response) else read(response)


def _to_claude(prompt: Prompt) -> Json:
    # An hour wins from about one merge an hour, and with fewer the loss is cents a day at most.
    mark = {"cache_control": {"type": "ephemeral", "ttl": "1h"}} if prompt.cache else {}
    return {
        "model": prompt.model,
        "max_tokens": prompt.max_tokens,
        "system": [{"type": "text", "text": prompt.instructions, **mark}],
        "messages": [{"role": "user", "content": prompt.text}],
    }


def _from_claude(message: Any) -> Answer:
    text = "".join(block.text for block in message.content if block.type == "text")
    return Answer(text, message.stop_reason == "end_turn")


def _to_chat(prompt: Prompt) -> Json:
    """Chat Completions, which gateways and local servers also speak. Caching is automatic."""
    return {
        "model": prompt.model,
        "max_completion_tokens": prompt.max_tokens,
        "messages": [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.text},
        ],
    }


def _from_chat(completion: Any) -> Answer:
    (choice,) = completion.choices
    return Answer(choice.message.content or "", choice.finish_reason == "stop")


def _to_gemini(prompt: Prompt) -> Json:
    config = {"system_instruction": prompt.instructions, "max_output_tokens": prompt.max_tokens}
    return {"model": prompt.model, "contents": prompt.text, "config": config}


def _from_gemini(response: Any) -> Answer:
    is_complete = bool(response.candidates) and response.candidates[0].finish_reason == "STOP"
    return Answer(response.text or "", is_complete)


_PROVIDERS = (
    ("messages.create", _to_claude, _from_claude, "claude-haiku-5-5", "claude-opus-5-5"),
    ("chat.completions.create", _to_chat, _from_chat, "gpt-6-luna", "gpt-6.2-sol"),
    (
        "models.generate_content",
        _to_gemini,
        _from_gemini,
        "gemini-3.5-flash-lite",
        "gemini-3.1-pro-preview",
    ),
)
