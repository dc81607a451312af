"""The command line: running a command, and turning mistakes into one-line messages."""

import atexit
import errno
import gc
import logging
import os
import sys
from collections.abc import Sequence

from birth_of_bias.arguments import parser
from birth_of_bias.backend.errors import UserError
from birth_of_bias.commands import making

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    # Our matrices are small, and OpenBLAS's threads spend longer waiting for each other than they
    # save. NumPy reads this when it is imported. Training runs on torch's own threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # Python's last search for garbage takes a tenth of a second or two.
    options = vars(parser().parse_args(arguments))
    command = options.pop("command")
    can_resume = command in (making.precompute, making.sweep, making.measure, making.import_)
    logger, handler = logging.getLogger("birth_of_bias"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        command(**options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Without this, Python complains as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UserError as error:
        logger.error("error: %s", error)
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        cure = ""
        if can_resume and error.errno in (errno.ENOSPC, errno.EDQUOT):
            cure = ". Every finished checkpoint is intact. Make room, and run the same command."
        logger.error("error: %s%s%s", place, error.strerror or error, cure)
        return 1
    except KeyboardInterrupt:
        logger.error("Stopped.%s", " The same command goes on from here." if can_resume else "")
        return _INTERRUPTED
    finally:
        logger.removeHandler(handler)
    return 0
