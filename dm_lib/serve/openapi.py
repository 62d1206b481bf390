"""The endpoint's OpenAPI 3.1 document. It names the model's columns, and holds no value from the data."""

from collections.abc import Iterable
from typing import Any

from dm_lib.core.table import Column, ColumnType
from dm_lib.serve.contract import DECISION, MOST_BYTES, MOST_ROWS, Contract

Json = dict[str, Any]

_TYPES: dict[ColumnType, Json] = {
    "integer": {"type": ["number", "null"]},  # a fraction is scored too
    "number": {"type": ["number", "null"]},
    "text": {"type": ["string", "null"]},
    "boolean": {"type": ["boolean", "null"]},
    "date": {"type": ["string", "null"], "format": "date"},
    "timestamp": {"type": ["string", "null"], "format": "date-time"},
}
_TEXTS = {"type": "array", "items": {"type": "string"}}
_IDENTITY = {
    "model": {"type": "string"},
    "deployment": {"type": ["string", "null"], "description": "Null if no model is deployed."},
    "version": {"type": ["integer", "null"]},
}
_REFUSALS = {
    "400": "The body is not JSON, or the Host header is not allowed.",
    "401": "The token is absent or wrong.",
    "413": f"The body has over {MOST_BYTES:,} bytes, or over {MOST_ROWS:,} rows.",
    "415": "The body is not plain application/json.",
    "422": "A row lacks a column, or a column cannot be read.",
}


def document(contract: Contract, secured: bool) -> Json:
    token = {"token": {"type": "http", "scheme": "bearer"}}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "DM Workbench scoring",
            "description": f"Predicts {contract.model.task.describe()}, with {contract.label}.",
            "version": str(contract.version or contract.name),
        },
        "paths": {"/score": {"post": _score(contract)}, "/health": {"get": _health()}},
        "components": {"schemas": _schemas(contract), "securitySchemes": token if secured else {}},
        "security": [{"token": []}] * secured,
    }


def _score(contract: Contract) -> Json:
    batch = {"type": "array", "items": _ref("Row"), "maxItems": MOST_ROWS}
    examples = {"row": {"value": contract.example}, "batch": {"value": [contract.example]}}
    answer = _content("The scores.", {"oneOf": [_ref("RowScore"), _ref("BatchScores")]})
    return {
        "operationId": "score",
        "summary": "Score one row, or a list of rows",
        "requestBody": {"required": True}
        | _content("Other columns are ignored.", {"oneOf": [_ref("Row"), batch]}, examples=examples),
        "responses": {"200": answer}
        | {code: _content(why, _ref("Error")) for code, why in _REFUSALS.items()},
    }


def _health() -> Json:
    return {
        "operationId": "health",
        "summary": "Whether all is well; without the token, only the status",
        "security": [],
        "responses": {"200": _content("The server is scoring.", _ref("Health"))},
    }


def _schemas(contract: Contract) -> Json:
    inputs, outputs = _properties(contract.inputs), _properties(contract.outputs)
    if contract.policy:
        outputs[DECISION.name] = outputs[DECISION.name] | {"enum": [*contract.policy.terms.decisions, None]}
    counts = {name: {"type": "integer"} for name in ("rows_scored", "requests_refused", "rows_not_logged")}
    status = {"status": {"type": "string", "enum": ["ok", "degraded"]}}
    more = _IDENTITY | counts | {"logging": {"type": "boolean"}, "problems": _TEXTS}
    results = {"type": "array", "items": _ref("Result")}
    return {
        "Row": _object(inputs),
        "Result": _object(outputs),
        "RowScore": _object(_IDENTITY | outputs, {"remarks": _TEXTS}),
        "BatchScores": _object(_IDENTITY | {"results": results}, {"remarks": _TEXTS}),
        "Health": _object(status, more),
        "Error": _object({"error": {"type": "string", "description": "The cause and the remedy."}}),
    }


def _properties(columns: Iterable[Column]) -> Json:
    return {column.name: _TYPES[column.type] for column in columns}


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _content(description: str, schema: Json, **more: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema, **more}}}


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
