"""Dash's HTML components as plain HTML, for the static site."""

from html import escape
from typing import Any

_ATTRIBUTES = {"className": "class", "htmlFor": "for"}


def to_html(node: Any) -> str:
    """`node` is as Dash's JSON has it. Text is escaped, and so stays text."""
    if isinstance(node, list):
        return "".join(map(to_html, node))
    if not isinstance(node, dict):
        return "" if node is None else escape(str(node))
    tag, properties = node["type"].lower(), dict(node["props"])
    children = to_html(properties.pop("children", None))
    attributes = "".join(
        f' {_ATTRIBUTES.get(name, name.lower())}="{"" if value is True else escape(str(value))}"'
        for name, value in properties.items()
        if value is not None and value is not False
    )
    return f"<{tag}{attributes}>{children}</{tag}>"
