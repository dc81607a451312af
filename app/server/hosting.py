"""What a host decides about a server."""

import os
import re
from dataclasses import dataclass

from birth_of_bias.app.live.cache import whole_number
from birth_of_bias.backend.errors import UserError

_ORIGIN = re.compile(r"\*|https?://(\*\.)?[a-zA-Z0-9.-]+(:\d+|:\*)?|vscode-(file|webview):")


@dataclass(frozen=True)
class Hosting:
    live: int = 2  # debiasing requests at a time in each worker. 0 turns all live work off
    embed: tuple[str, ...] = ()  # the other sites that may show the page in a frame
    threads: int = 8  # of each worker
    with_weights: bool = False  # whether visitors may load a run's model, as they may the demo's

    def __post_init__(self) -> None:
        if self.live > self.threads // 4:  # or live work could take the threads that pages need
            raise UserError(f"At most {self.threads // 4} live requests fit. Add workers for more.")
        for origin in self.embed:
            if not _ORIGIN.fullmatch(origin):
                raise UserError(f"'{origin}' is not a site such as https://example.org, or *.")

    @classmethod
    def chosen(
        cls,
        live: int | None,
        embed: list[str],
        threads: int = 8,
        with_weights: bool = False,
    ) -> Hosting:
        """What is not given comes from the environment, where a container or WSGI sets it."""
        origins = embed or os.environ.get("BIRTH_OF_BIAS_EMBED", "").replace(",", " ").split()
        live = whole_number("BIRTH_OF_BIAS_LIVE", cls.live) if live is None else live
        with_weights |= bool(whole_number("BIRTH_OF_BIAS_WITH_WEIGHTS", 0))
        return cls(live, tuple(origin.rstrip("/") for origin in origins), threads, with_weights)
