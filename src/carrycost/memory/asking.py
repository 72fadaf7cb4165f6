"""One model call through the user's own SDK client. No SDK is imported."""

from collections.abc import Callable
from functools import partial, reduce
from inspect import iscoroutinefunction, unwrap
from typing import Any, Literal, NamedTuple

from carrycost.errors import InputError
from carrycost.memory.transcript import encodable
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


Ask = Callable[[Prompt], Answer | str]


class Models(NamedTuple):
    ask: Ask
    cheap: str = ""
    strong: str = ""


def models_of(client: Any) -> Models:
    """Return how to ask through this client, and its provider's usual two models."""
    for path, ask, cheap, strong in _PROVIDERS:
        if method := reduce(lambda on, name: getattr(on, name, None), path.split("."), client):
            _synchronous(method)
            # The client itself is held, since Google's closes when it is collected.
            return Models(partial(ask, client), cheap, strong)
    if callable(client):
        return Models(_synchronous(client))
    raise InputError(
        f"a {type(client).__name__} cannot write memory; pass a client of the anthropic, openai "
        "or google-genai package, or a function from a Prompt to its answer"
    )


def labelled_answer(ask: Ask, prompt: Prompt) -> Answer:
    """Ask under the tier's name, which a wrapped client writes to its log."""
    with scope(label=f"memory {prompt.tier}"):
        said = ask(prompt)
    answer = Answer(said) if isinstance(said, str) else said
    return Answer(encodable(answer.text).strip(), answer.complete)


def _synchronous(function: Any) -> Any:
    if iscoroutinefunction(unwrap(function)):
        raise InputError(
            "a Memory needs a synchronous client; in async code, give it one and call "
            "`await asyncio.to_thread(memory.end_session, ...)`"
        )
    return function


def _anthropic(client: Any, prompt: Prompt) -> Answer:
    # An hour wins from about one merge an hour, and with fewer the loss is cents a day at most.
    mark = {"cache_control": {"type": "ephemeral", "ttl": "1h"}} if prompt.cache else {}
    message = client.messages.create(
        model=prompt.model,
        max_tokens=prompt.max_tokens,
        system=[{"type": "text", "text": prompt.instructions, **mark}],
        messages=[{"role": "user", "content": prompt.text}],
    )
    text = "".join(block.text for block in message.content if block.type == "text")
    return Answer(text, message.stop_reason == "end_turn")


def _openai(client: Any, prompt: Prompt) -> Answer:
    """Chat Completions, which gateways and local servers also speak. Caching is automatic."""
    (choice,) = client.chat.completions.create(
        model=prompt.model,
        max_completion_tokens=prompt.max_tokens,
        messages=[
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.text},
        ],
    ).choices
    return Answer(choice.message.content or "", choice.finish_reason == "stop")


def _gemini(client: Any, prompt: Prompt) -> Answer:
    config = {"system_instruction": prompt.instructions, "max_output_tokens": prompt.max_tokens}
    response = client.models.generate_content(
        model=prompt.model, contents=prompt.text, config=config
    )
    is_complete = bool(response.candidates) and response.candidates[0].finish_reason == "STOP"
    return Answer(response.text or "", is_complete)


_PROVIDERS = (
    ("messages.create", _anthropic, "claude-haiku-5-5", "claude-opus-5-5"),
    ("chat.completions.create", _openai, "gpt-6-luna", "gpt-6.2-sol"),
    ("models.generate_content", _gemini, "gemini-3.5-flash-lite", "gemini-3.1-pro-preview"),
)
