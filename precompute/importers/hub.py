"""Models on the Hugging Face hub. Only data is downloaded: no pickle, and no code."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from birth_of_bias.backend.errors import UserError

_NAME = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(\S+))?")
_FILE_SUFFIXES = {".txt", ".vec", ".gz", ".bz2", ".xz", ".safetensors", ".pt", ".bin"}
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_NOT_FOUND = "is no file or folder, and the Hugging Face hub did not give it"
_SKIP = ["*/*", "consolidated*"]  # other copies of the weights


@dataclass(frozen=True)
class Revision:
    model: str
    revision: str | None = None

    def __str__(self) -> str:
        return self.model + (f"@{self.revision}" if self.revision else "")

    def download(self, weights: bool = True) -> Path:
        """Download into Hugging Face's cache, unless it is there already."""
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        if not sys.stderr.isatty():
            disable_progress_bars()
        patterns = [*_SMALL_FILES, "*.safetensors"] if weights else _SMALL_FILES
        with reported_as(f"{self} {_NOT_FOUND}"):
            folder = snapshot_download(
                self.model, revision=self.revision, allow_patterns=patterns, ignore_patterns=_SKIP
            )
        return Path(folder)


def revisions_of(name: str, revisions: Sequence[str]) -> list[Revision]:
    """`name` is owner/model or owner/model@revision. "all" is every branch that names a step."""
    found = _NAME.fullmatch(name)
    path = Path(name)
    # A mistyped path should not be sent to the hub.
    if not found or path.suffix in _FILE_SUFFIXES or (len(path.parts) > 1 and path.parent.is_dir()):
        raise UserError(f"{name} does not exist. Name files, folders, or a model on the hub.")
    model = found[1]
    if list(revisions) != ["all"]:
        return [Revision(model, each) for each in revisions or [found[2]]]

    from huggingface_hub import list_repo_refs

    with reported_as(f"{model} {_NOT_FOUND}"):
        branches = [branch.name for branch in list_repo_refs(model).branches]
    if not (steps := [each for each in branches if re.search(r"step\d", each)]):
        raise UserError(f"{model} has no branch that names a step. It has {', '.join(branches)}.")
    return [Revision(model, each) for each in steps]


@contextmanager
def reported_as(problem: str) -> Iterator[None]:
    """Hugging Face's libraries, and those that they call, raise many kinds of error."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = str(error).strip().split("\n")[0][:200]
        raise UserError(f"{problem}: {reason}") from None
