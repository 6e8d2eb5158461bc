"""Specs: pydantic documents, read from YAML with errors that name file and line."""

from irtcmp.spec.comparison import ComparisonSpec, DataSpec
from irtcmp.spec.document import Document, load_document
from irtcmp.spec.fields import (
    BackendField,
    Backends,
    FamilyField,
    IndexField,
    Indices,
    RuleField,
    Section,
    SpecPath,
    StructureField,
)
from irtcmp.spec.models import Models, ModelSpec, build_models
from irtcmp.spec.resolve import load_spec, resolve
from irtcmp.spec.schema import json_schema

__all__ = [
    "BackendField",
    "Backends",
    "ComparisonSpec",
    "DataSpec",
    "Document",
    "FamilyField",
    "IndexField",
    "Indices",
    "ModelSpec",
    "Models",
    "RuleField",
    "Section",
    "SpecPath",
    "StructureField",
    "build_models",
    "json_schema",
    "load_document",
    "load_spec",
    "resolve",
]
