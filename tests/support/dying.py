"""`precompute` in a process of its own, which kills itself at a chosen moment."""

import multiprocessing
import os
import pkgutil
import signal
from dataclasses import replace

import light

from birth_of_bias.cli import main
from birth_of_bias.precompute.corpus import token_ids
from birth_of_bias.precompute.presets import PRESETS

# Forks of a server that has imported torch and scikit-learn start in milliseconds.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["birth_of_bias.precompute.pipeline", "sklearn.svm"])


def precompute(arguments, cache, moment=None):
    """Gives the exit code. `moment` is a function's name, and the call before which to die."""
    process = _processes.Process(target=_precompute, args=(arguments, cache, moment))
    process.start()
    process.join()
    return process.exitcode


def _precompute(arguments, cache, moment):
    os.environ["BIRTH_OF_BIAS_CACHE"] = str(cache)
    token_ids._BLOCK_CHARACTERS = 10_000
    few = {"first_epoch_checkpoints": 3, "debiased_checkpoints": 1}
    PRESETS["tiny"] = replace(PRESETS["tiny"], width=16, dropout=0.1, **few)
    if moment:
        (owner, _, name), calls = moment[0].rpartition("."), iter(range(moment[1] - 1, -1, -1))
        real = pkgutil.resolve_name(moment[0])

        def dying(*arguments):
            return real(*arguments) if next(calls) else os.kill(os.getpid(), signal.SIGKILL)

        setattr(pkgutil.resolve_name(owner), name, dying)
    with light.measuring():
        raise SystemExit(main(["precompute", *map(str, arguments)]))
