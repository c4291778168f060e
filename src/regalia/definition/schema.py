"""The definition file as a JSON Schema, made from the declarations that read it.

Beyond the standard keywords, `x-kind` names the kind of value, `x-unit` its unit, and `x-names` what a text names.
The editor builds its panel from these.
"""

from dataclasses import MISSING
from typing import Any

from regalia.definition import kinds
from regalia.definition.character import VERSION, Definition

Schema = dict[str, Any]


def definition_schema() -> Schema:
    """It holds each value to its range. How values go together is checked only by Regalia itself."""
    header = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Regalia definition, version {VERSION}",
    }
    return header | _schema(kinds.Table(Definition))


def _schema(kind: kinds.Kind) -> Schema:
    return {"x-kind": type(kind).__name__.lower()} | _rules(kind)


def _closed(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _rules(kind: kinds.Kind) -> Schema:
    match kind:
        case kinds.Number(low, high, unit, whole):
            return {"type": "integer" if whole else "number", "minimum": low, "maximum": high, "x-unit": unit}
        case kinds.Ramped(number):
            ends = dict.fromkeys(("root", "tip"), _schema(number))
            return {"anyOf": [_schema(number), _closed(ends, list(ends))]}
        case kinds.Vector(sizes, number):
            return {"type": "array", "items": _schema(number), "minItems": min(sizes), "maxItems": max(sizes)}
        case kinds.Rotation():
            return _rules(kinds.Rotation.NUMBERS)
        case kinds.Flag():
            return {"type": "boolean"}
        case kinds.Text():
            return {"type": "string", "minLength": 1} | ({"x-names": kind.of} if isinstance(kind, kinds.Name) else {})
        case kinds.Color():
            return {"type": "string", "pattern": f"^{kinds.Color.PATTERN}$"}
        case kinds.Choice(options):
            return {"enum": list(options)}
        case kinds.Many(item):
            listed = {"type": "array", "items": _schema(item)}
            return listed | ({"type": ["array", "string"]} if isinstance(item, kinds.Text) else {})
        case kinds.OneOrMany(item):
            return {"anyOf": [_schema(item), _schema(kinds.Many(item)) | {"type": "array", "minItems": 1}]}
        case kinds.ByClip(number):
            return {"anyOf": [_schema(number), _schema(kind.table)]}
        case kinds.Lookup(item, key):
            return {"type": "object", "propertyNames": _schema(key), "additionalProperties": _schema(item)}
        case kinds.Table(holder):
            return _table(holder)
        case kinds.Typed(holders):
            return {"oneOf": [_schema(kinds.Table(holder)) for holder in holders]}
        case kinds.TextOr(first, second) | kinds.ListOr(first, second):
            return {"anyOf": [_schema(first), _schema(second)]}
    raise TypeError(kind)


def _table(holder: Any) -> Schema:
    properties = (
        {"type": {"const": holder.TYPE, "description": "The type of attachment."}} if hasattr(holder, "TYPE") else {}
    )
    required = list(properties)
    for key, declared in kinds.keyed_fields(holder).items():
        properties[key] = _schema(declared.metadata["kind"]) | {"description": declared.metadata["help"]}
        if declared.default is MISSING and declared.default_factory is MISSING:
            required.append(key)
        elif declared.default is not None:
            properties[key]["default"] = {} if declared.default is MISSING else kinds.plain(declared.default)
    return {"description": holder.__doc__.partition("\n")[0]} | _closed(properties, required)
