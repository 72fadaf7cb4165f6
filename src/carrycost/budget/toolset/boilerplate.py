"""Take out what says nothing: stock phrases, links, and prose that restates the schema."""

import re

from carrycost.budget.toolset.restating import Known, words
from carrycost.budget.toolset.schema import Place, parameter_name, rewritten
from carrycost.budget.toolset.sentences import ASIDE, Sentence, join, split
from carrycost.wire.tools import Json, Tool

_OPENER = re.compile(
    r"(?:(?:you can )?use this (?:tool|function|parameter) to|this (?:tool|function) "
    r"(?:allows you to|lets you|can be used to|is used to)|a tool (?:to|that)) (?=\w)",
    re.I,
)
_SELLING = re.compile(r"(?:perfect|great|ideal|excellent) for ", re.I)
_LINK = re.compile(
    r"(?:[-*] )?<?https?://\S+$|(?:for )?more (?:information|details|info)\b.{0,80}(?::|://\S+)$"
    r"|(?:see|learn more|read more|docs|documentation)\b.{0,60}https?://\S+$",
    re.I,
)
_STATED = re.compile(r"(min|max|default)(?:imum|s to|s| is| value is)?:? ?(\S+)", re.I)
_KEYWORDS = {"min": "minimum", "max": "maximum", "default": "default"}


def without_boilerplate(tool: Tool) -> Tool:
    known = Known(tool)

    def edit(node: Json, place: Place) -> None:
        node.pop("$comment", None)
        # Generators title each node after its key, and the root after a class.
        if not place or words(str(node.get("title"))) <= words(parameter_name(place)):
            node.pop("title", None)
        if isinstance(text := node.get("description"), str):
            kept = _plain(text, node)
            set_description(node, join(kept) if known.left_to_say(kept, node, place) else "")

    description = join(_plain(tool.description, {})) or tool.description
    return tool.edited(description, tool.schema and rewritten(tool.schema, edit))


def set_description(node: Json, text: str) -> None:
    if text:
        node["description"] = text
    else:
        node.pop("description", None)


def _plain(text: str, node: Json) -> list[Sentence]:
    kept: list[Sentence] = []
    for sentence in split(text):
        said = sentence.text
        if not sentence.is_warning and not said.startswith("```"):
            if _LINK.match(said) or (kept and _SELLING.match(said)) or _is_stated(said, node):
                continue
            if opener := _OPENER.match(said):
                said = said[opener.end()].upper() + said[opener.end() + 1 :]
            said = ASIDE.sub(lambda aside: "" if _is_stated(aside[1], node) else aside[0], said)
        kept.append(sentence._replace(text=said.strip()))
    return kept


def _is_stated(text: str, node: Json) -> bool:
    """Say whether the node's keywords already state all of `min 1, max 100` or `optional`."""
    for claim in text.lower().rstrip(".").split(", "):
        if stated := _STATED.fullmatch(claim):
            keyword = _KEYWORDS[stated[1]]
            if keyword not in node or str(node[keyword]).lower() != stated[2].strip("'\"`"):
                return False
        elif claim != "optional" or not node:
            return False
    return True
