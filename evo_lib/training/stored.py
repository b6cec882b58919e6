"""The networks and encoders in a model's file. docs/formats.md describes both versions."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset.encoding import Category, Encoder, Quantity
from evo_lib.dataset.reading.fields import QUANTITIES, Field
from evo_lib.dataset.reading.options import Options
from evo_lib.dataset.reading.schema import Schema
from evo_lib.dataset.reading.spelling import MISSING, key
from evo_lib.network import Settings, layer_shapes
from evo_lib.training.trained_network import Network

COLUMNS: dict[str, Any] = {"category": Category, "number": Quantity, "date": Quantity}
FORMAT_1_LAST_YEAR = 2068  # the latest year that two digits could mean


def store_networks(
    networks: Sequence[Network], encoders: Sequence[Encoder]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """A header and the arrays of weights."""
    described, arrays = [], {}
    for number, network in enumerate(networks):
        place = encoders.index(network.encoder)
        described.append({"encoder": place, "params": asdict(network.settings)})
        for at, layer in enumerate(network.layers):
            arrays[f"network{number}_layer{at}"] = layer
    return store_encoders(encoders) | {"networks": described}, arrays


def restore_networks(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> tuple[Network, ...]:
    encoders, networks = restore_encoders(header), []
    for number, stored in enumerate(header["networks"]):
        encoder = encoders[checks.whole("its encoder", stored["encoder"], 0, len(encoders) - 1)]
        if stored["params"].keys() != Settings.__dataclass_fields__.keys():
            raise ValueError(f"network {number} has the wrong hyperparameters")
        settings = Settings.from_params(stored["params"])
        shapes = layer_shapes(encoder.width, settings.width, settings.depth, encoder.outputs)
        expected = [(shape, np.float32) for shape in shapes]
        layers = [arrays.pop(f"network{number}_layer{at}") for at in range(len(expected))]
        networks.append(Network(encoder, settings, layers))
        if [(layer.shape, layer.dtype) for layer in layers] != expected or not networks[-1].finite:
            raise ValueError(f"the weights of network {number} are damaged")
    if arrays:
        raise ValueError("it holds weights that belong to no network")
    return tuple(networks)


def store_encoders(encoders: Sequence[Encoder]) -> dict[str, Any]:
    """The encoders, and once each the schemas that they share."""
    schemas: list[Schema] = []
    for encoder in encoders:
        if encoder.schema not in schemas:
            schemas.append(encoder.schema)
    return {
        "schemas": [
            {"fields": [*map(vars, schema.fields.values())], "options": asdict(schema.options)}
            for schema in schemas
        ],
        "encoders": [
            vars(one) | {"columns": [*map(vars, one.columns)], "schema": schemas.index(one.schema)}
            for one in encoders
        ],
    }


def restore_encoders(header: dict[str, Any]) -> list[Encoder]:
    if header["version"] == 1:
        return [_encoder(*_from_format_1(stored)) for stored in header["encoders"]]
    schemas = {
        place: Schema({f["name"]: _field(f) for f in one["fields"]}, Options(**one["options"]))
        for place, one in enumerate(header["schemas"])
    }
    return [_encoder(stored, schemas[stored["schema"]]) for stored in header["encoders"]]


def _field(stored: dict[str, Any]) -> Field:
    field = Field(**stored)
    field = replace(field, missing=tuple(field.missing), labels=tuple(field.labels))
    checks.choice("a column's kind", field.kind, (*QUANTITIES, "label", "text"))
    for label in field.labels:
        checks.instance("a label", label, str | int | float, "a text or a number")
    checks.whole("years_ahead", field.years_ahead, 0, 99)
    Options(decimal=field.decimal, dayfirst=field.dayfirst)  # raises if either is damaged
    return field


def _encoder(stored: dict[str, Any], schema: Schema) -> Encoder:
    """The encoder, once it has been tried out on a row of blanks."""
    columns = tuple(COLUMNS[column["role"]](**column) for column in stored["columns"])
    encoder = Encoder(**stored)
    encoder = replace(encoder, columns=columns, schema=schema, classes=tuple(encoder.classes))
    checks.number("the centre", encoder.centre)
    checks.number("the spread", encoder.spread, math.ulp(0))
    checks.instance("the group", encoder.group, str | None, "a name")
    checks.instance("the time", encoder.time, str | None, "a name")
    for column in columns:
        for name in ("median", "knee", "centre", "spread", "low", "high"):
            checks.number(name, getattr(column, name, 0))
    blanks = pd.DataFrame(np.nan, [0], [encoder.target, *encoder.features])
    with np.errstate(all="raise", under="ignore"):
        inputs, count = encoder.inputs(blanks), len(set(encoder.classes))
        encoder.targets(blanks)
    answers = tuple(encoder.decode(range(count)))
    is_whole = answers == encoder.classes and {*answers} == {*schema.fields[encoder.target].labels}
    if count == 1 or not is_whole or not np.isfinite(inputs.max()):
        raise ValueError("its encoding is damaged")
    return encoder


def _from_format_1(stored: dict[str, Any]) -> tuple[dict[str, Any], Schema]:
    """Format 1 had one set of reading options for the table, and no schema."""
    old = stored.pop("options")
    stated = None if old["missing"] is None else {"", *map(key, old["missing"])}
    fields = {name: Field(name, "text") for name in stored.pop("names")}
    for column in [*stored["columns"], {"name": stored["target"], "role": "number"}]:
        name, labels = column["name"], column.get("levels", stored["classes"])
        if column["role"] == "category" or (name == stored["target"] and labels):
            missing = stated or MISSING - {key(label) for label in labels if label != ""}
            kept = tuple(label for label in labels if label != "")
            fields[name] = Field(name, "label", tuple(sorted(missing)), kept)
        else:
            missing = {*column.pop("stray", ()), *(stated or ())}
            field = Field(
                name, column["role"], tuple(sorted(missing)), (), old["decimal"], old["dayfirst"]
            )
            fields[name] = replace(
                field, years_ahead=max(FORMAT_1_LAST_YEAR - date.today().year, 0)
            )
    is_numbered = all(name == f"column {place}" for place, name in enumerate(fields))
    options = Options(old["separator"], not is_numbered, encoding=old["encoding"])
    return stored | {"schema": 0}, Schema(fields, options)
