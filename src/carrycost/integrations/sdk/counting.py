"""Each provider's count endpoint, through its SDK."""

from importlib import import_module
from inspect import isawaitable
from typing import Any

from carrycost.budget.call import Wait
from carrycost.budget.exact import Counter
from carrycost.content.printable import one_line
from carrycost.errors import InputError, MissingExtraError
from carrycost.wire.parts import Json

_COUNTED = {
    "anthropic": ("system", "tools", "tool_choice", "thinking"),
    "openai-responses": ("input", "instructions", "tools", "previous_response_id", "conversation"),
    "gemini": ("contents", "systemInstruction", "system_instruction", "tools", "cachedContent"),
}
_CLIENTS = {  # the extra, the module and its client
    "anthropic": ("anthropic", "anthropic", "Anthropic"),
    "openai-responses": ("openai", "openai", "OpenAI"),
    "gemini": ("google", "google.genai", "Client"),
}


def counter_of(client: Any, wait: Wait | None = None) -> Counter:
    """Return a counter. Without a client, one is made that finds its key as the SDK does."""

    def count(format: str, model: str, body: Json) -> int:
        nonlocal client
        if format not in _COUNTED:
            raise InputError(f"the {format} format has no count endpoint")
        if not model:
            raise InputError("an exact count needs the model's name")
        try:
            client = client or _new_client(format)
            counted = _ask(client, format, model, body)
            counted = wait(counted) if wait and isawaitable(counted) else counted
            return int(counted.total_tokens if format == "gemini" else counted.input_tokens)
        except MissingExtraError:
            raise
        except Exception as error:  # the SDKs share no base class, and some raise TypeError
            why = one_line(str(error), 200)
            raise InputError(f"the provider did not count tokens for {model}: {why}") from None

    return count


def _new_client(format: str) -> Any:
    extra, module, name = _CLIENTS[format]
    try:
        return getattr(import_module(module), name)()
    except ImportError:
        raise MissingExtraError(extra, "An exact count") from None


def _ask(client: Any, format: str, model: str, body: Json) -> Any:
    more = {key: body[key] for key in _COUNTED[format] if body.get(key)}
    if format == "anthropic":
        return client.messages.count_tokens(model=model, messages=body["messages"], extra_body=more)
    if format == "openai-responses":
        return client.responses.input_tokens.count(model=model, extra_body=more)
    # The Developer API counts tools and system text only inside a whole request.
    whole = {"generateContentRequest": {"model": f"models/{model}", **more}}
    options = {"http_options": {"extra_body": more if client.vertexai else whole}}
    return client.models.count_tokens(model=model, contents=".", config=options)
