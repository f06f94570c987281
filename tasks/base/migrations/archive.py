"""Migrations of the archive."""

from typing import Any

from tasks.base.redaction import redact

# What version 1 ordered from ECMWF, as north/west/south/east.
ORDERED_AREAS = {"height": "90/-81/30/40.5", "wind": "61.5/-180/58.5/178.5"}


def name_ordered_areas(catalogue: dict[str, Any]) -> None:
    """Version 1 left the area out of the name of an order."""
    for delivery in catalogue["deliveries"]:
        if delivery["source"] in ("ecds", "mars") and ", area " not in delivery["name"]:
            delivery["name"] += f", area {ORDERED_AREAS[delivery['fields'][0]]}"


def redact_addresses(catalogue: dict[str, Any]) -> None:
    """Version 1 stored a key that was part of an address's path."""
    for delivery in catalogue["deliveries"]:
        if delivery["source"] == "url":
            delivery["name"] = redact(delivery["name"])


def rename_deferred_orders(order_book: dict[str, Any]) -> None:
    """Versions 1 and 2 called them `put_off`."""
    order_book["deferred"] = order_book.pop("put_off", {})
