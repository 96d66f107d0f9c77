"""The campaign file's JSON Schema. It guides an editor; `testbed validate` knows more."""

from typing import Any

from testbed.campaign.schema import Campaign
from testbed.design.discovery import installed
from testbed.topology import generators

_SCALAR = {"type": ["string", "number"]}
_LIST = {"type": "array"}
# What validators accept beside a mapping.
_SHORT_FORMS: dict[str, list[Any]] = {
    "GroundSpec": [_SCALAR, _LIST],
    "InlineNode": [_SCALAR],
    "InlineLink": [{"type": "string"}, _LIST, {"type": "object"}],
}


def campaign_schema() -> dict[str, Any]:
    schema = Campaign.model_json_schema()
    kinds = schema["$defs"]
    kinds["GeneratorEntry"]["properties"]["generator"]["examples"] = generators.names()
    kinds["DesignerEntry"]["properties"]["designer"]["examples"] = [p.name for p in installed()]
    kinds["InlineEntry"]["properties"]["nodes"]["anyOf"].append({"type": "object"})
    traffic = kinds["TrafficSpec"]["properties"]
    for key in traffic.keys() - {"probe", "name", "pairs", "background", "sweep"}:
        traffic[key] = {"anyOf": [traffic[key], {"type": "array", "items": traffic[key]}]}
    for name, forms in _SHORT_FORMS.items():
        kinds[name] = {"anyOf": [kinds[name], *forms]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_numbers_as_names(schema)}


def _numbers_as_names(schema: Any) -> Any:
    """YAML reads `root: 3` as a number, and any name may be one."""
    if isinstance(schema, list):
        return list(map(_numbers_as_names, schema))
    if not isinstance(schema, dict):
        return schema
    is_text = schema.get("type") == "string" and "enum" not in schema
    return {key: _numbers_as_names(value) for key, value in schema.items()} | (
        _SCALAR if is_text else {}
    )
