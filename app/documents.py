"""Each run's page and bundle, compressed. Built on first use, and kept between starts."""

import gzip
import logging
import threading
from collections.abc import Callable, Sequence

from birth_of_bias.app.bundle import build_bundle
from birth_of_bias.app.cache import fingerprint, remember
from birth_of_bias.app.questions import encode
from birth_of_bias.app.shown import Shown, arrange
from birth_of_bias.app.views.page import page
from birth_of_bias.backend.manifest import encode_manifest
from birth_of_bias.backend.run import Run

logger = logging.getLogger(__name__)


class Documents:
    def __init__(self, runs: Sequence[Run]) -> None:
        self.served = arrange(runs)
        self.key = fingerprint(
            [encode_manifest(run.manifest).decode() + run.study_key for run in runs],
            [shown.name for shown in self.served.values()],
        )[:16]
        self._kept: dict[tuple[str, str], bytes] = {}
        self._building = threading.Lock()

    def find(self, run_id: str) -> Shown:
        return self.served.get(run_id, self.served["0"])

    def page(self, shown: Shown) -> bytes:
        return self._get("page", shown, lambda: encode(page(shown, self.served)))

    def bundle(self, shown: Shown) -> bytes:
        return self._get("figures", shown, lambda: build_bundle(shown))

    def _get(self, kind: str, shown: Shown, build: Callable[[], bytes]) -> bytes:
        def compute() -> bytes:
            logger.info("Preparing the %s of %s. The next start is quicker.", kind, shown.name)
            return gzip.compress(build(), 6)

        name = kind, shown.id
        if name not in self._kept:
            with self._building:
                self._kept[name] = self._kept.get(name) or remember(
                    fingerprint(self.key, name), compute
                )
        return self._kept[name]
