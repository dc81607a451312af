"""What the server sends as it is: compressed once, and kept by the browser."""

import gzip
import hashlib
from dataclasses import dataclass
from functools import cached_property

import flask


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

    def response(self) -> flask.Response:
        lasting = "public, max-age=31536000, immutable" if self.is_named_by_content else "no-cache"
        headers = {"Cache-Control": lasting, "Vary": "Accept-Encoding", "ETag": f'W/"{self.tag}"'}
        if flask.request.if_none_match.contains_weak(self.tag):
            return flask.Response(status=304, headers=headers)
        if not flask.request.accept_encodings["gzip"]:
            return flask.Response(self.plain, mimetype=self.kind, headers=headers)
        headers["Content-Encoding"] = "gzip"
        return flask.Response(self.compressed, mimetype=self.kind, headers=headers)
