"""The branches of a model on the hub that make a series, checked before any is downloaded."""

import fnmatch
import logging
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.importers.huggingface.hub import Revision, branches_of
from birth_of_bias.precompute.importers.names import stage_in, step_in

_REQUESTS_AT_ONCE = 8
_NAMES_SHOWN = 8

logger = logging.getLogger(__name__)


def revisions_of(model: str, asked: Sequence[str]) -> list[Revision]:
    """`asked` has names, patterns such as "stage1-*", or "all" for each branch with a step."""
    branches, names = cache(partial(branches_of, model)), list[str]()
    for each in asked:
        if each != "all" and not set(each) & set("*?["):
            names.append(each)
            continue
        matches = fnmatch.filter(branches(), "*" if each == "all" else each)
        if not (steps := [name for name in matches if step_in(name) is not None]):
            which = "" if each == "all" else f" like '{each}'"
            raise UserError(
                f"{model} has no branch{which} that names a step. It has {_some(branches())}."
            )
        names += steps
    return [Revision(model, name) for name in dict.fromkeys(names)]


def with_own_weights(revisions: Sequence[Revision]) -> list[Revision]:
    """Publishers have left branches without weights, and have filled others with one step's."""
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        listed = list(pool.map(Revision.listed, revisions))
    by_weights = defaultdict[object, list[Revision]](list)
    for each in listed:
        by_weights[each.model, _hashes(each)].append(each)
    left_out = defaultdict[str, list[Revision]](list)
    main_of = cache(lambda model: _hashes(Revision(model).listed()))
    for alike in by_weights.values():
        model = alike[0].model
        if not alike[0].weights:
            left_out["they have no weights as safetensors"] += alike
        elif _hashes(alike[0]) == main_of(model):
            timed = [each for each in alike if step_in(each.revision or "") is not None]
            last = max(map(_time, branches_of(model)), default=None) if timed else None
            copies = [each for each in timed if _time(each.revision) != last]
            left_out["they have the weights of the main branch, and are not the last step"] += (
                copies
            )
        elif alike[1:]:  # A first step at a rate of 0 leaves the weights as they began.
            copies = [each for each in alike if step_in(each.revision or "") != 0]
            left_out["each has the very weights of another step"] += copies
    for reason, some in left_out.items():
        if some:
            logger.warning("Left out, as %s: %s.", reason, _some([str(each) for each in some]))
    if not (
        kept := [each for each in listed if not any(each in some for some in left_out.values())]
    ):
        raise UserError(f"None of these branches of {revisions[0].model} has weights of its own.")
    return kept


def _hashes(revision: Revision) -> tuple[str, ...]:
    return tuple(each.digest for each in revision.weights)


def _time(name: str | None) -> tuple[int, int]:
    step = step_in(name or "")
    return (-1, -1) if step is None else (stage_in(name or ""), step)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
