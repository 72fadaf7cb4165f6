import pytest

from carrycost.errors import InputError
from carrycost.wire.tools import read_tools, with_tools

SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}}
TEXT = {"name": "find", "description": "Find it."}
ANTHROPIC = {**TEXT, "input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}}
RESPONSES = {"type": "function", **TEXT, "parameters": SCHEMA, "strict": False}
MCP = {**TEXT, "inputSchema": SCHEMA, "icons": [{"src": "data:,"}]}
FORMS = {
    "one definition": ANTHROPIC,
    "Anthropic list": [ANTHROPIC],
    "Anthropic request": {"model": "m", "messages": [], "tools": [ANTHROPIC]},
    "Chat Completions": [{"type": "function", "function": {**TEXT, "parameters": SCHEMA}}],
    "legacy functions": {"functions": [{**TEXT, "parameters": SCHEMA}]},
    "Responses": [RESPONSES],
    "namespace": [{"type": "namespace", "name": "shop", "tools": [RESPONSES]}],
    "Gemini": [{"functionDeclarations": [{**TEXT, "parametersJsonSchema": SCHEMA}]}],
    "MCP result": {"tools": [MCP], "nextCursor": "2"},
    "MCP response": {"jsonrpc": "2.0", "id": 1, "result": {"tools": [MCP]}},
}


@pytest.mark.parametrize("document", FORMS.values(), ids=FORMS)
def test_every_form_sends_the_same_and_is_written_back_as_it_came(document):
    (tool,) = read_tools(document)
    assert tool.sent() == {**TEXT, "input_schema": SCHEMA}
    edited = with_tools(document, [tool.edited("Short.", SCHEMA)])
    assert repr(edited) == repr(document).replace("Find it.", "Short.")


def test_a_group_goes_with_its_last_tool():
    assert with_tools(FORMS["namespace"], [None]) == []
    assert with_tools(FORMS["MCP result"], [None]) == {"tools": [], "nextCursor": "2"}


@pytest.mark.parametrize(
    "entry",
    [
        {"type": "web_search_20250305", "name": "web_search"},
        {"type": "web_search"},
        {"googleSearch": {}},
    ],
)
def test_a_providers_own_tool_is_known_as_such(entry):
    assert read_tools([entry])[0].built_in


@pytest.mark.parametrize(
    "document",
    [
        [1, 2],
        "tools",
        None,
        {"openapi": "3.1", "paths": {}},
        SCHEMA,
        [{"role": "user", "content": "hi"}],
    ],
)
def test_other_json_is_refused_with_the_forms_that_are_read(document):
    with pytest.raises(InputError, match=r"f\.json: these are not tool definitions.*inputSchema"):
        read_tools(document, "f.json")


def test_every_faulty_tool_is_named_with_its_place():
    document = [ANTHROPIC, {"input_schema": SCHEMA}, {**MCP, "inputSchema": "{}"}]
    with pytest.raises(InputError) as raised:
        read_tools(document, "f.json")
    assert raised.value.faults == (
        'f.json, tool 2: it has no "name"',
        'f.json, tool 3: the "inputSchema" of find must be a JSON Schema object',
    )


def test_a_schema_that_contains_itself_is_refused():
    schema = {"type": "object"}
    schema["properties"] = {"a": schema, "b": schema}
    with pytest.raises(InputError, match="contains itself"):
        read_tools([{"name": "t", "input_schema": schema}])
