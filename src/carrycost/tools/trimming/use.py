"""What logged calls did with one tool, and the narrower schema that still accepts them all.

Each call is walked against every subschema that a validator could apply to any part of it, and
an enum keeps each value that it met. So no enum changes its verdict on a logged call, and
neither does the schema, however its branches combine.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from carrycost.tools.schema import Place, children, nodes, references, rewritten
from carrycost.tools.trimming.boilerplate import set_description
from carrycost.tools.trimming.prose import without_options
from carrycost.tools.trimming.sentences import split
from carrycost.wire.tools import Json, Tool

_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_SAME_OBJECT = ("dependentSchemas", "dependencies")
_EACH_ELEMENT = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
_EACH_MEMBER = ("patternProperties", "additionalProperties", "unevaluatedProperties")
# With any of these, a parameter that no call passed may still matter to another keyword.
_ENTANGLING = (*_SAME_VALUE, *_SAME_OBJECT, "dependentRequired", "minProperties", "$ref")


class Seen:
    """What calls did with one tool. It holds only names and values that the tool's schema has."""

    def __init__(self) -> None:
        self.calls = 0
        self.has_arguments = True  # those of every call are known
        self.passed: set[str] = set()
        self.choices: Counter[Place] = Counter()  # the calls that chose from each enum
        self.chosen: set[tuple[Place, object]] = set()

    def merge(self, other: "Seen") -> None:
        self.calls += other.calls
        self.has_arguments &= other.has_arguments
        self.passed |= other.passed
        self.choices += other.choices
        self.chosen |= other.chosen


class Use:
    """The evidence about one tool."""

    def __init__(self, tool: Tool) -> None:
        self.seen = Seen()
        self._nodes = dict(nodes(tool.schema or {}))
        self._targets = references(self._nodes)
        parameters = (tool.schema or {}).get("properties")
        self._parameters = set(parameters) if isinstance(parameters, dict) else set()
        self._offered = {
            place: set(values)
            for place, node in self._nodes.items()
            if isinstance(values := node.get("enum"), list) and all(map(_is_scalar, values))
        }

    @property
    def calls(self) -> int:
        return self.seen.calls

    @property
    def _complete(self) -> bool:
        """False once a call's arguments are unknown, or if a reference leads out of sight."""
        return self.seen.has_arguments and None not in self._targets.values()

    def add(self, arguments: Mapping[str, object] | None) -> None:
        self.seen.calls += 1
        if arguments is None:
            self.seen.has_arguments = False
            return
        self.seen.passed |= self._parameters.intersection(arguments)
        pending: list[tuple[Place, object]] = [((), arguments)] if self._offered else []
        met: set[tuple[Place, int]] = set()
        chosen: set[tuple[Place, object]] = set()
        while pending:
            place, value = pending.pop()
            if (place, id(value)) not in met:  # a $ref cycle comes back to the same pair
                met.add((place, id(value)))
                if _is_scalar(value) and value in self._offered.get(place, ()):
                    chosen.add((place, value))
                pending += self._applied(place, value)
        self.seen.chosen |= chosen
        self.seen.choices.update({place for place, _ in chosen})

    def with_narrow_enums(self, tool: Tool, min_calls: int) -> Tool:
        """Narrow each enum that `min_calls` calls chose from. Its default and null stay."""
        if not self._complete or tool.schema is None:
            return tool
        defaults = {d for node in self._nodes.values() if _is_scalar(d := node.get("default"))}
        gone: set[str] = set()
        still_offered: set[str] = set()

        def edit(node: Json, place: Place) -> None:
            is_condition = "not" in place or "if" in place
            if (
                place in self._offered
                and self.seen.choices[place] >= min_calls
                and not is_condition
            ):
                unused = {v for v in node["enum"] if (place, v) not in self.seen.chosen}
                removed = unused - defaults - {None}
                node["enum"] = [value for value in node["enum"] if value not in removed]
                gone.update(names := set(map(str, removed)))
                if isinstance(text := node.get("description"), str) and names:
                    set_description(node, without_options(text, names))
            if place in self._offered:
                still_offered.update(map(str, node["enum"]))

        schema = rewritten(tool.schema, edit)
        gone -= still_offered
        return tool.edited(
            without_options(tool.description, gone) if gone else tool.description, schema
        )

    def without_unused_parameters(self, tool: Tool, min_calls: int) -> Tool:
        """Remove the optional top-level parameters that none of `min_calls` calls passed."""
        schema = tool.schema or {}
        parameters, required = schema.get("properties"), schema.get("required", [])
        if (
            not (self._complete and self.calls >= min_calls)
            or not (isinstance(parameters, dict) and isinstance(required, list))
            or any(keyword in schema for keyword in _ENTANGLING)
            or any(
                to is not None and to[:1] in ((), ("properties",)) for to in self._targets.values()
            )
        ):
            return tool
        needed = {*self.seen.passed, *map(str, required)}
        kept = {k: node for k, node in parameters.items() if k in needed or _has_warning(node)}
        return tool.edited(tool.description, {**schema, "properties": kept})

    def _applied(self, place: Place, value: object) -> Iterator[tuple[Place, object]]:
        """Yield at least every (subschema, value) that validating `value` here could try."""
        if (target := self._targets.get(place)) is not None:
            yield target, value
        for keys, _ in children(self._nodes[place]):
            keyword, child = keys[0], place + keys
            if keyword in _SAME_VALUE or keyword in _SAME_OBJECT:
                yield child, value
            elif isinstance(value, list | tuple) and keyword in _EACH_ELEMENT:
                yield from ((child, element) for element in value)
            elif isinstance(value, Mapping):
                if keyword == "properties" and keys[1] in value:
                    yield child, value[keys[1]]
                elif keyword in _EACH_MEMBER:
                    yield from ((child, member) for member in value.values())
                elif keyword == "propertyNames":
                    yield from ((child, name) for name in value)


def tool_uses(
    tools: Sequence[Tool], calls: Iterable[tuple[str, Mapping[str, object] | None]]
) -> list[Use]:
    uses = [Use(tool) for tool in tools]
    by_name: dict[str, list[Use]] = {}
    for tool, use in zip(tools, uses, strict=True):
        by_name.setdefault(tool.name, []).append(use)
    for name, arguments in calls:
        for use in by_name.get(name, ()):
            use.add(arguments if isinstance(arguments, Mapping) else None)
    return uses


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)


def _has_warning(node: object) -> bool:
    texts = [inner.get("description") for _, inner in nodes(node)] if isinstance(node, dict) else []
    return any(s.is_warning for text in texts if isinstance(text, str) for s in split(text))
