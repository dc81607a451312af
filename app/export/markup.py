"""Dash's HTML components as plain HTML, for the static site."""

from html import escape
from typing import Any

from dash import dcc
from dash.development.base_component import Component

_ATTRIBUTES = {"className": "class", "htmlFor": "for"}


def to_html(node: Any) -> str:
    """Text is escaped, and so stays text. Stores are left out: only callbacks use them."""
    if isinstance(node, list):
        return "".join(map(to_html, node))
    if node is None or isinstance(node, dcc.Store):
        return ""
    if not isinstance(node, Component):
        return escape(str(node))
    tag, properties = type(node).__name__.lower(), node.to_plotly_json()["props"]
    children = to_html(properties.pop("children", None))
    attributes = "".join(
        f' {_ATTRIBUTES.get(name, name.lower())}="{"" if value is True else escape(str(value))}"'
        for name, value in sorted(properties.items())  # Dash's order changes with each process.
        if value is not None and value is not False
    )
    return f"<{tag}{attributes}>{children}</{tag}>"
