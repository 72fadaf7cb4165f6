"""The request forms by name, and which of them a request is written in."""

from carrycost.errors import InputError, require_one_of
from carrycost.wire.form import Form
from carrycost.wire.form_anthropic import AnthropicForm
from carrycost.wire.form_gemini import GeminiForm
from carrycost.wire.form_openai import ChatForm, ResponsesForm
from carrycost.wire.parts import Json

FORMS: dict[str, Form] = {
    form.name: form for form in (AnthropicForm(), ChatForm(), ResponsesForm(), GeminiForm())
}
_CHAT_ROLES = ("tool", "function", "developer")


def form_of(body: Json, name: str | None = None) -> Form:
    """Return the named form or, without a name, the one that the request's fields belong to."""
    if name is not None:
        require_one_of("api", name, tuple(FORMS))
        if FORMS[name].messages_key not in body:
            raise InputError(f'a request in the {name} format has "{FORMS[name].messages_key}"')
        return FORMS[name]
    if "contents" in body:
        return FORMS["gemini"]
    if "input" in body:
        return FORMS["openai-responses"]
    if not isinstance(body.get("messages"), list | tuple):
        raise InputError(
            'this is not a request: it has no list of "messages" (Anthropic, OpenAI Chat), '
            '"input" (OpenAI Responses) or "contents" (Gemini)'
        )
    return FORMS["anthropic" if _is_anthropic(body) else "openai-chat"]


def _is_anthropic(body: Json) -> bool:
    """Plain text messages are the same in both forms; then the model's name decides."""
    if "system" in body:
        return True
    tools = body["tools"] if isinstance(body.get("tools"), list) else []
    for index, entry in enumerate([*body["messages"], *tools]):
        if not isinstance(entry, dict):
            continue
        role, content = entry.get("role"), entry.get("content")
        leads = (index, role) == (0, "system")
        if leads or role in _CHAT_ROLES or "tool_calls" in entry or "function" in entry:
            return False
        listed = content if isinstance(content, list) else []
        if "input_schema" in entry or any(
            isinstance(b, dict) and "tool_use_id" in b for b in listed
        ):
            return True
    return "claude" in str(body.get("model", "")).lower()
