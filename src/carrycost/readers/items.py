"""Turn the text that a model saw into text-free items. Every reader does it through this."""

from collections.abc import Mapping
from zlib import crc32

import msgspec

from carrycost.content.estimate import estimate_tokens
from carrycost.content.image import image_tokens
from carrycost.content.shape import bulk_shape
from carrycost.content.signature import call_signature
from carrycost.content.weight import FRAMING, weigh
from carrycost.model.session import Item, Kind
from carrycost.readers.reader import Call, ReadOptions

_encode = msgspec.json.Encoder().encode
_MAY_BE_BULK = (Kind.USER, Kind.TOOL_RESULT)
_NO_CALL = Item(Kind.TOOL_CALL, 0, 0, 0, "unknown tool")


class Items:
    """One session's items. Each method adds one and returns its index."""

    def __init__(self, options: ReadOptions) -> None:
        self.all: list[Item] = []
        self.project = ""  # files are named relative to it
        self.part = 0
        self._bulk_min_chars = options.bulk_min_chars
        self._on_text = options.on_text
        self._calls: dict[str, Item] = {}
        self._written_calls: dict[str, Call] = {}  # only while somebody wants text
        self._fixed: dict[tuple[Kind, str, str, int], int] = {}

    def text(
        self, kind: Kind, text: str, line: int, tool: str = "", signature: str = "", file: str = ""
    ) -> int:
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
        weight = max(estimate, hidden_tokens, 1)
        return self.add(Item(kind, estimate, weight, line, chars=len(text)), text)

    def call(self, call_id: str, tool: str, arguments: Mapping[str, object], line: int) -> int:
        text = _encode(arguments).decode()
        estimate = estimate_tokens(text)
        signature, file = call_signature(arguments)
        file = file and self._relative(file)
        weight = estimate + 2 * FRAMING
        item = Item(Kind.TOOL_CALL, estimate, weight, line, tool, signature, None, file, len(text))
        item.call_id = call_id
        self._calls[call_id] = item
        if self._on_text:
            self._written_calls[call_id] = Call(tool, arguments, line)
        return self.add(item, text)

    def result(self, call_id: str, text: str, line: int) -> int:
        """Add a tool result under the tool and signature of the call with this id."""
        call = self._calls.get(call_id, _NO_CALL)
        chars = len(text)
        item = Item(
            Kind.TOOL_RESULT,
            estimate_tokens(text),
            weigh(text),
            line,
            call.tool,
            call.signature,
            bulk_shape(text, self._bulk_min_chars) if chars >= self._bulk_min_chars else None,
            call.file,
            chars,
            crc32(text.encode("utf-8", "replace")),
            call_id,
        )
        return self.add(item, text)

    def image(self, base64_text: str, line: int, call_id: str = "") -> int:
        """Add an image that the user pasted or, with `call_id`, that a tool returned."""
        tokens = image_tokens(base64_text)
        item = Item(Kind.IMAGE, tokens, tokens, line, call_id=call_id)
        if call := self._calls.get(call_id):
            item.tool, item.signature, item.file = call.tool, call.signature, call.file
        return self.add(item, "")

    def fixed(self, kind: Kind, text: str, line: int, tool: str = "", signature: str = "") -> int:
        """Add system text or a tool's definition, once however often the log repeats it."""
        key = kind, tool, signature, hash(text)
        if key not in self._fixed:
            self._fixed[key] = self.text(kind, text, line, tool, signature)
        return self._fixed[key]

    def definition(self, tool: str, definition: Mapping[str, object], line: int) -> int:
        return self.fixed(Kind.TOOL_DEFINITION, _encode(definition).decode(), line, tool)

    def add(self, item: Item, text: str) -> int:
        item.part = self.part
        if self._on_text:
            self._on_text(item, text, self._written_calls.get(item.call_id))
        self.all.append(item)
        return len(self.all) - 1

    def _relative(self, path: str) -> str:
        root = len(self.project)
        inside = root and path.startswith(self.project) and path[root : root + 1] in ("/", "\\")
        return path[root + 1 :] if inside else path
