"""Turn the text that a model saw into text-free items. Every reader does it through this."""

from collections.abc import Mapping
from contextlib import suppress
from zlib import crc32

import msgspec

from carrycost.agents.reader import Call, ReadOptions
from carrycost.agents.signature import call_signature, server_tools
from carrycost.content.estimate import estimate_tokens
from carrycost.content.image import image_tokens
from carrycost.content.patterns import pattern
from carrycost.content.shape import bulk_shape
from carrycost.content.weight import FRAMING, weigh
from carrycost.model.session import Item, Kind

_encode = msgspec.json.Encoder().encode
_TOOL_CALL, _TOOL_RESULT = Kind.TOOL_CALL, Kind.TOOL_RESULT
_MAY_BE_BULK = (Kind.USER, Kind.TOOL_RESULT)
_SKILL_TOOLS = ("skill", "activate_skill")  # elsewhere, an argument called name may be a person's
_RESOURCE_TOOL = pattern(r"(?:List|Read)McpResource|(?:list|read)_mcp_resource")
_RESOURCE_MENTION = pattern(r"@([\w.:-]{1,80}):[a-z][\w+.-]{0,30}:/")  # @server:uri
_NO_CALL = Item(Kind.TOOL_CALL, 0, 0, 0, "unknown tool")


def json_text(value: object) -> str:
    """Return a value as a client sends it: text as it is, and anything else as compact JSON."""
    try:
        return value if isinstance(value, str) else _encode(value).decode()
    except RecursionError:  # decoded just within the limit, higher up the stack; the bill sizes it
        return "(nested too deeply)"


def arguments_of(written: object) -> Mapping[str, object]:
    """Return a call's arguments from an object, its JSON, or free text such as a patch."""
    if isinstance(written, str) and written.lstrip().startswith("{"):
        with suppress(msgspec.DecodeError, RecursionError):
            written = msgspec.json.decode(written)
    return written if isinstance(written, dict) else {"input": written} if written else {}


class Items:
    """One session's items. Each method adds one and returns its index."""

    def __init__(self, options: ReadOptions) -> None:
        self.all: list[Item] = []
        self.project = ""  # files are named relative to it
        self.part = 0
        self._bulk_min_chars = options.bulk_min_chars
        self._on_text = options.on_text
        self._totals_only = options.totals_only
        self._calls: dict[str, Item] = {}
        self._written_calls: dict[str, Call] = {}  # only while somebody wants text
        self._fixed: dict[tuple[Kind, str, int], int] = {}
        self._uses: set[tuple[str, str]] = set()

    def text(
        self, kind: Kind, text: str, line: int, tool: str = "", signature: str = "", file: str = ""
    ) -> int:
        if self._totals_only:
            return self._unweighed(kind, text, line, tool)
        if kind is Kind.USER and not file:
            for server in _RESOURCE_MENTION.findall(text):
                self.note_use(server_tools(server), line)
        chars = len(text)
        may_be_bulk = chars >= self._bulk_min_chars and kind in _MAY_BE_BULK
        shape = bulk_shape(text, self._bulk_min_chars) if may_be_bulk else None
        file = file and self._relative(file)
        item = Item(
            kind, estimate_tokens(text), weigh(text), line, tool, signature, shape, file, chars
        )
        return self.add(item, text)

    def output(self, kind: Kind, text: str, line: int, hidden_tokens: int = 0) -> int:
        """Add an answer's text or thinking. The bill sizes it, so the plain estimate is enough."""
        estimate = estimate_tokens(text)
        weight = (estimate if estimate > hidden_tokens else hidden_tokens) or 1
        return self.add(Item(kind, estimate, weight, line, chars=len(text)), text)

    def call(
        self,
        call_id: str,
        tool: str,
        arguments: Mapping[str, object],
        line: int,
        written: str | None = None,
    ) -> int:
        """Add a tool call. `written` is the model's own text, where that is not the arguments."""
        text = json_text(arguments) if written is None else written
        estimate = estimate_tokens(text)
        weight = estimate + 2 * FRAMING
        item = Item(_TOOL_CALL, estimate, weight, line, tool, "", None, "", len(text), 0, call_id)
        self._calls[call_id] = item
        if not self._totals_only:
            self._describe(item, arguments)
        return self.add(item, text)

    def _describe(self, call: Item, arguments: Mapping[str, object]) -> None:
        tool = call.tool
        if _RESOURCE_TOOL.match(tool):
            server = arguments.get("server") or arguments.get("serverName")
            if isinstance(server, str):
                self.note_use(server_tools(server[:80]), call.line)
        call.signature, file = call_signature(
            {"skill": arguments.get("name")} if tool in _SKILL_TOOLS else arguments,
            tool,
            self.project,
        )
        call.file = file and self._relative(file)
        if self._on_text:
            self._written_calls[call.call_id] = Call(tool, arguments, call.line)

    def note_use(self, tool: str, line: int, signature: str = "") -> None:
        """Note a use that no call shows, such as a typed command. Its item is in no prompt."""
        if (tool, signature) not in self._uses:
            self._uses.add((tool, signature))
            self.all.append(Item(Kind.REMINDER, 0, 0, line, tool, signature, part=self.part))

    def call_of(self, call_id: str) -> Item | None:
        return self._calls.get(call_id)

    def result(
        self,
        call_id: str,
        text: str,
        line: int,
        output: str | None = None,
        about: tuple[str, str] | None = None,
    ) -> int:
        """Add a tool result under the tool and signature of the call with this id.

        `text` is what was sent, and gives the size. `output` is the tool's own output, where the
        client wrapped that in more: it gives the shape and is what `on_text` is shown.
        `about` is a signature and a file of its own, for one of several results of a call.
        """
        call = self._calls.get(call_id, _NO_CALL)
        if self._totals_only:
            return self._unweighed(_TOOL_RESULT, text, line, call.tool, call_id)
        chars = len(text)
        output = text if output is None else output
        item = Item(
            _TOOL_RESULT,
            estimate_tokens(text),
            weigh(text),
            line,
            call.tool,
            call.signature,
            bulk_shape(output, self._bulk_min_chars) if chars >= self._bulk_min_chars else None,
            call.file,
            chars,
            crc32(output.encode("utf-8", "replace")),
            call_id,
        )
        if about:
            item.signature, item.file = about[0], self._relative(about[1])
        return self.add(item, output)

    def image(self, base64_text: str, line: int, call_id: str = "") -> int:
        """Add an image that the user pasted or, with `call_id`, that a tool returned."""
        if base64_text.startswith("data:"):
            base64_text = base64_text.partition(",")[2]
        tokens = image_tokens(base64_text)
        item = Item(Kind.IMAGE, tokens, tokens, line, call_id=call_id)
        if call := self._calls.get(call_id):
            item.tool, item.signature, item.file = call.tool, call.signature, call.file
        return self.add(item, "")

    def fixed(self, kind: Kind, text: str, line: int, tool: str = "") -> int:
        """Add system text or a tool's definition, once however often the log repeats it."""
        key = kind, tool, hash(text)
        if key not in self._fixed:
            self._fixed[key] = self.text(kind, text, line, tool)
        return self._fixed[key]

    def definition(self, tool: str, definition: Mapping[str, object], line: int) -> int:
        return self.fixed(Kind.TOOL_DEFINITION, json_text(definition), line, tool)

    def add(self, item: Item, text: str) -> int:
        item.part = self.part
        if self._on_text:
            self._on_text(item, text, self._written_calls.get(item.call_id))
        self.all.append(item)
        return len(self.all) - 1

    def _unweighed(self, kind: Kind, text: str, line: int, tool: str, call_id: str = "") -> int:
        """Add an item with only what a reader needs to follow the conversation."""
        size = estimate_tokens(text)
        item = Item(kind, size, size + FRAMING, line, tool, chars=len(text), call_id=call_id)
        return self.add(item, text)

    def _relative(self, path: str) -> str:
        root = len(self.project)
        inside = root and path.startswith(self.project) and path[root : root + 1] in ("/", "\\")
        return path[root + 1 :] if inside else path
