"""Damage a case in ways that get past a parser's first check, as flipped bytes seldom do."""

import copy
import json
import re
from collections import defaultdict
from random import Random

LONG = 60_000  # characters: quadratic work on so many takes seconds, and linear work does not show
_NUMBERS = (
    "0", "-1", "1", "2", "0.5", "-0.0", "1e-400", "1e400", "1e308", "1e999999999999999999999",
    "1e-99999999", "NaN", "nan", "inf", "-Infinity", "999999", "9999999999", str(2**31),
    str(2**63 - 1), str(2**63), str(-(2**63)), str(10**30), "9" * 400, "9" * 5000,
    "253402300799999", "253402300799",
)  # fmt: skip
_TEXTS = (
    "", " ", "\n", "\r", "\0", "\ud800", "\udc80", "\x1b[2J", "²", "٣", "İß", "\u2028", "日本語",
    "{", "[]", "{}", "null", '"', "'", "\\", ".", "..", "~x", "%s{0}", "[/b]", "(", "*",
    "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1970-01-01", "2026-02-30 25:61",
    "mcp__", "data:,", "http://[", "1e999999999", "9" * 5000, "sNaN", "[" * 3000,
    '{"a":' * 3000, '{"a":"\\ud800"}', '{"a":1e999}', "#/$defs/a", "#",
)  # fmt: skip
_VALUES = (None, True, False, [], {}, [None], [[]], [{}], ["x"], {"a": 1}, {"": None})
_DEPTHS = (3, 90, 200, 320, 480, 700, 900, 950, 975, 3000)  # most faults lie just below a limit
_WINDOW = 400
_TOKEN = re.compile(r'"[^"\n]{0,200}"|[\w.+-]+|.', re.DOTALL)
_VERBATIM = re.compile(r'"@verbatim ([^@]*)@"')


class Mutator:
    """Knows the seeds' lines, and the values that each JSON key has in them."""

    def __init__(self, seeds, mutate_bytes):
        self._mutate_bytes = mutate_bytes
        self._values = defaultdict(dict)
        texts = {_text(data) for files in seeds for data in files.values()}
        self._lines = sorted({line for text in texts for line in text.splitlines(True)})
        for document in map(_parsed, [*sorted(texts), *self._lines]):
            for holder, key in _places([document]):
                if isinstance(key, str) and len(text := json.dumps(holder[key])) < 2000:
                    self._values[key][text] = None
        self._keys = list(self._values) or ["a"]

    def mutate(self, files, chance: Random):
        """Return the files with one of them changed. Names and database schemas stay."""
        name = chance.choice([name for name in files if not name.endswith(".schema")])
        text = _text(files[name])
        for _ in range(chance.choice((1, 1, 2, 3, 6))):
            text = self._change(text, chance)
        data = text.encode("utf-8", "backslashreplace")
        return files | {name: self._mutate_bytes(data) if chance.random() < 0.05 else data}

    def _change(self, text, chance):
        lines = text.splitlines(True) or [""]
        at, other = chance.randrange(len(lines)), chance.randrange(len(lines))
        roll = chance.random()
        if roll < 0.9 and isinstance(document := _parsed(text), dict | list):
            return self._json(document, chance) + "\n"
        if roll < 0.75 and isinstance(record := _parsed(lines[at]), dict | list):
            lines[at] = self._json(record, chance, _parsed(lines[other])) + "\n"
        elif roll < 0.8:
            lines[at] = self._words(lines[at], chance)
        elif roll < 0.85:
            lines.insert(other, lines.pop(at))
        elif roll < 0.9:
            lines[other:other] = lines[at : at + chance.choice((1, 2, 5))]
        elif roll < 0.93:
            del lines[at : at + chance.choice((1, 1, len(lines)))]
        else:
            start = chance.randrange(len(self._lines))
            lines[at:at] = self._lines[start : start + chance.choice((1, 3))]
        return "".join(lines)

    def _words(self, line, chance):
        start = chance.randrange(len(line) // _WINDOW + 1) * _WINDOW
        tokens = _TOKEN.findall(line, start, start + _WINDOW) or [""]
        at, roll = chance.randrange(len(tokens)), chance.random()
        if roll < 0.06:
            piece = "".join(tokens[at : at + chance.randint(1, 4)]) or " "
            piece = piece[: chance.choice((1, 2, LONG))]
            tokens.insert(at, piece * (LONG // len(piece)))
        elif roll < 0.45:
            tokens[at] = chance.choice(_NUMBERS)
        elif roll < 0.6:
            tokens[at] = chance.choice(_TEXTS)
        elif roll < 0.8:
            tokens[at] = _dumped(self._odd(tokens[at].strip('"'), chance))
        else:
            tokens[at] = chance.choice(_TOKEN.findall(chance.choice(self._lines)[:500]))
        return "".join([line[:start], *tokens, line[start + _WINDOW :]])

    def _json(self, document, chance, neighbour=None):
        top = [document]
        holder, key = chance.choice(_places(top))
        value, roll = holder[key], chance.random()
        if isinstance(value, str) and roll < 0.7 and isinstance(_parsed(value), dict | list):
            holder[key] = self._change(value, chance)
        elif roll < 0.1 and holder is not top:
            del holder[key]
        elif roll < 0.2 and isinstance(holder, list):
            holder.insert(chance.randrange(len(holder)), copy.deepcopy(value))
        elif roll < 0.35 and isinstance(holder, dict):
            key = chance.choice((key, key, chance.choice(self._keys)))
            holder[key] = json.loads(chance.choice(list(self._values.get(key) or ["0"])))
        elif roll < 0.5:  # another place's value: this makes cycles of ids and wrong references
            places = _places([neighbour, document])
            alike = [one[at] for one, at in places if type(one[at]) is type(value)]
            holder[key] = copy.deepcopy(chance.choice(alike))
        elif roll < 0.53 and isinstance(holder, dict):
            holder[chance.choice(_TEXTS)] = holder.pop(key)
        elif roll < 0.65 and isinstance(value, str):
            holder[key] = self._words(value, chance)
        else:
            holder[key] = self._odd(value, chance)
        return _dumped(top[0])

    def _odd(self, value, chance):
        roll = chance.random()
        if roll < (0.7 if type(value) in (int, float) else 0.15):
            return f"@verbatim {chance.choice(_NUMBERS)}@"
        if roll < 0.75:
            return chance.choice(_TEXTS)
        if roll < 0.92:
            return copy.deepcopy(chance.choice(_VALUES))
        depth, key = chance.choice(_DEPTHS), chance.choice(self._keys)
        opening, closing = chance.choice((("[", "]"), (f"{{{json.dumps(key)}:", "}")))
        return f"@verbatim {opening * depth}1{closing * depth}@"


def _text(data):
    return data.decode("utf-8", "replace")


def _parsed(text):
    """What is too deep for this module's own recursion counts as no JSON."""
    if "[" * 100 in text or "}" * 100 in text:
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _dumped(value):
    text = json.dumps(value, separators=(",", ":"))
    return _VERBATIM.sub(lambda found: json.loads(f'"{found[1]}"'), text)


def _places(top):
    """Return (container, key) for every value below `top`."""
    places, pending = [], [top]
    while pending:
        holder = pending.pop()
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list):
                pending.append(holder[key])
    return places
