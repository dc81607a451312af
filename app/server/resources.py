"""What the server sends as it is: compressed once, and kept by the browser."""

import gzip
import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.http import parse_accept_header


@dataclass(frozen=True)
class Resource:
    compressed: bytes
    kind: str
    is_named_by_content: bool = True  # if not, the browser asks whether its copy still holds

    @classmethod
    def of(cls, content: bytes, kind: str, is_named_by_content: bool = True) -> "Resource":
        return cls(gzip.compress(content, 6, mtime=0), kind, is_named_by_content)

    @cached_property
    def tag(self) -> str:
        return hashlib.sha256(self.compressed).hexdigest()[:20]

    @cached_property
    def plain(self) -> bytes:
        return gzip.decompress(self.compressed)

    def answer(self, request: WSGIEnvironment) -> tuple[str, dict[str, str], bytes]:
        """The status, the headers and the body."""
        lasting = "public, max-age=31536000, immutable" if self.is_named_by_content else "no-cache"
        headers = {"Cache-Control": lasting, "Vary": "Accept-Encoding", "ETag": f'W/"{self.tag}"'}
        if self.tag in request.get("HTTP_IF_NONE_MATCH", ""):
            return "304 Not Modified", headers, b""
        if _accepts_gzip(request.get("HTTP_ACCEPT_ENCODING")):
            body, headers["Content-Encoding"] = self.compressed, "gzip"
        else:
            body = self.plain
        headers |= {"Content-Type": f"{self.kind}; charset=utf-8", "Content-Length": str(len(body))}
        return "200 OK", headers, body if request["REQUEST_METHOD"] == "GET" else b""


def in_front_of(
    app: WSGIApplication, resources: Mapping[str, Resource], always: Mapping[str, str]
) -> WSGIApplication:
    """Without Flask's work for each request, which a class that arrives at once would wait for."""

    def serve(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        resource = resources.get(request.get("PATH_INFO", "").removeprefix("/"))
        if not resource or request["REQUEST_METHOD"] not in ("GET", "HEAD"):
            return app(request, start)
        status, headers, body = resource.answer(request)
        start(status, [*headers.items(), *always.items()])
        return [body]

    return serve


@lru_cache(maxsize=16)
def _accepts_gzip(header: str | None) -> bool:
    return bool(parse_accept_header(header)["gzip"])
