"""Holds reports to the published schema."""

import json
from pathlib import Path

import jsonschema

SCHEMA = (Path(__file__).parents[2] / "docs/report.schema.json").read_text()


def checked(report):
    """More strictly than it is published: a key that it does not describe is an error."""
    closed = json.loads(SCHEMA, object_hook=lambda x: {**x, "additionalProperties": False} if "required" in x else x)
    jsonschema.validate(report, closed)
    return report
