"""What the browser may load and do on the page."""

from collections.abc import Sequence

# Plotly writes its styles into the page. Downloads pass through data: and blob: pictures.
_SOURCES = {
    "default-src": "'none'",
    "style-src": "'self' 'unsafe-inline'",
    "img-src": "'self' data: blob:",
    "connect-src": "'self'",
    "base-uri": "'none'",
    "form-action": "'none'",
}


def content_policy(script_hashes: Sequence[str] = ()) -> str:
    sources = _SOURCES | {"script-src": " ".join(["'self'", *script_hashes])}
    return "; ".join(f"{kind} {allowed}" for kind, allowed in sources.items())


def security_headers(script_hashes: Sequence[str], embed: Sequence[str]) -> dict[str, str]:
    ancestors = " ".join(["'self'", *embed])
    headers = {
        "Content-Security-Policy": f"{content_policy(script_hashes)}; frame-ancestors {ancestors}",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    }
    return headers if embed else headers | {"X-Frame-Options": "SAMEORIGIN"}
