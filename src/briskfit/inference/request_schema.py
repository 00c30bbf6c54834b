"""What a model takes, as JSON Schema, for the server's OpenAPI page."""

from typing import Any

from briskfit.data.schema import Column
from briskfit.inference.blueprint import Blueprint

_MOST_LEVELS_SHOWN = 20
_WRITTEN = {"date": "2024-01-31", "time": "13:30"}


def request_body(blueprint: Blueprint, most_rows: int) -> dict[str, Any]:
    rows = {"type": "array", "maxItems": most_rows, "items": _row(blueprint)}
    content = {"application/json": _object({"rows": rows})}
    if blueprint.schema.picture_shape:
        picture = {"type": "string", "format": "binary"}
        files = {"type": "array", "maxItems": most_rows, "items": picture}
        content = {"multipart/form-data": _object({"files": files})} | content
    return {"required": True, "content": {kind: {"schema": one} for kind, one in content.items()}}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _row(blueprint: Blueprint) -> dict[str, Any]:
    if shape := blueprint.array_shape or blueprint.schema.picture_shape:
        return {"type": "array", "description": f"Numbers, nested as {' × '.join(map(str, shape))}"}
    return _object({column.name: _cell(column) for column in blueprint.schema.columns})


def _cell(column: Column) -> dict[str, Any]:
    if column.kind == "number":
        unit = f" in {column.unit}" if column.unit else ""
        return {"type": ["number", "null"], "description": f"A number{unit}; null if missing"}
    spellings = [level[-1] for level in column.levels[:_MOST_LEVELS_SHOWN] if level[-1]]
    return {
        "type": ["string", "null"],
        "description": f"A {column.kind}; null if missing",
        "examples": spellings or [_WRITTEN.get(column.kind)],
    }
