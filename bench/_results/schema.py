"""The JSON Schema of ``results.json``. `python -m bench._results.schema` writes it to docs/."""

import json
from pathlib import Path
from typing import Any

import msgspec

from bench._results.model import FORMAT, Results

PUBLISHED = Path(__file__).parents[2] / "docs" / "results.schema.json"


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Results)
    schema["$defs"]["Results"]["properties"]["format"].update(const=FORMAT)
    heading = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"results.json of hetero-bench, format {FORMAT}",
        "description": "docs/reference/results.md says what the fields mean.",
    }
    return heading | msgspec.json.decode(msgspec.json.encode(schema), type=dict[str, Any])


if __name__ == "__main__":
    PUBLISHED.write_bytes(json.dumps(json_schema(), indent=2).encode() + b"\n")
