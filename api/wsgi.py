"""For any WSGI server: `gunicorn --preload --threads 8 birth_of_bias.wsgi:application`.

BIRTH_OF_BIAS_RUNS lists run folders, separated as in PATH. Without it, this shows the demo.
"""

import os

from birth_of_bias import load_run
from birth_of_bias.assets import DEMO_RUNS
from birth_of_bias.backend.system.allocator import keep_memory_small

keep_memory_small()

from birth_of_bias.app.server.factory import create_app  # noqa: E402
from birth_of_bias.app.server.hosting import Hosting  # noqa: E402

_paths = [path for path in os.environ.get("BIRTH_OF_BIAS_RUNS", "").split(os.pathsep) if path]

application = create_app(
    [load_run(path) for path in _paths or DEMO_RUNS], Hosting.chosen(None, [])
).server
