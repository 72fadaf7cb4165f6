"""Builders of tool definitions, and calls that are valid for them."""

import random

from jsonschema import Draft202012Validator, validators


def tool(name, description="", /, required=(), **parameters):
    """An Anthropic definition. A parameter given as text is a string with that description."""
    properties = {
        key: {"type": "string", "description": value} if isinstance(value, str) else value
        for key, value in parameters.items()
    }
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": description, "input_schema": schema}


def choice(*values, **more):
    return {"type": "string", "enum": list(values), **more}


def validator(schema):
    """Raises if the schema itself is not valid."""
    kind = validators.validator_for(schema, Draft202012Validator)
    kind.check_schema(schema)
    return kind(schema)


def made_up_calls(tools, each, values=2, seed=0):
    """Return `each` valid calls per tool, which pass every parameter and use `values` per enum."""
    chance, calls = random.Random(seed), []
    for one in tools:
        check = validator(one.schema)
        tries = (_value(one.schema, chance, values) for _ in range(each))
        calls += [(one.name, arguments) for arguments in tries if check.is_valid(arguments)]
    return calls


def _value(schema, chance, values):
    if "enum" in schema:
        return chance.choice(schema["enum"][:values])
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return _value({"type": schema.get("type"), **branches[0]}, chance, values)
    kind = schema.get("type")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {k: _value(v, chance, values) for k, v in schema.get("properties", {}).items()}
    if kind == "array":
        return [_value(schema.get("items", {}), chance, values)]
    if kind in ("number", "integer"):
        return schema.get("minimum", 1)
    return True if kind == "boolean" else "x" * schema.get("minLength", 1)
