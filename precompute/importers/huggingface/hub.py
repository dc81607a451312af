"""Models on the Hugging Face hub. Only data is downloaded: no pickle, and no code."""

import atexit
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

lazy from huggingface_hub import (
    errors,
    get_hf_file_metadata,
    hf_hub_url,
    list_repo_refs,
    model_info,
    snapshot_download,
    try_to_load_from_cache,
)
lazy from huggingface_hub.utils.tqdm import disable_progress_bars

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.system.cache_folder import cache_folder
from birth_of_bias.backend.system.disk import check_space

_NAME = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(\S+))?")
_FILE_SUFFIXES = {".txt", ".vec", ".gz", ".bz2", ".xz", ".safetensors", ".pt", ".bin"}
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_SKIP = ["*/*", "consolidated*"]  # other copies of the weights
_WEIGHTS = re.compile(r"(?!consolidated)[^/]+\.safetensors")
_WHOLE = "model.safetensors"  # `transformers` reads this one, if there are shards too


class WeightsFile(NamedTuple):
    name: str
    digest: str
    bytes: int


@dataclass(frozen=True)
class Revision:
    model: str
    revision: str | None = None
    commit: str | None = None  # A branch may move, so this is what is downloaded if it is known.
    weights: tuple[WeightsFile, ...] = ()  # known once it is `listed`

    def __str__(self) -> str:
        return self.model + (f"@{self.revision}" if self.revision else "")

    @classmethod
    def named(cls, name: str) -> Revision:
        """From owner/model or owner/model@revision."""
        found, path = _NAME.fullmatch(name), Path(name)
        # A mistyped path should not be sent to the hub.
        is_path = path.suffix in _FILE_SUFFIXES or (len(path.parts) > 1 and path.parent.is_dir())
        if not found or is_path:
            raise UserError(f"{name} does not exist. Name files, folders, or a model on the hub.")
        return cls(found[1], found[2])

    def listed(self) -> Revision:
        """With its commit and its files of weights, which takes no download."""

        def described(name: str) -> WeightsFile:
            found = get_hf_file_metadata(hf_hub_url(self.model, name, revision=info.sha))
            return WeightsFile(name, found.etag or f"unknown at {info.sha}", found.size or 0)

        with _asking_for(self):
            info = model_info(self.model, revision=self._pinned)
            names = sorted(each.rfilename for each in info.siblings or ())
            chosen = [_WHOLE] if _WHOLE in names else filter(_WEIGHTS.fullmatch, names)
            return replace(self, commit=info.sha, weights=tuple(map(described, chosen)))

    def download(self, weights: bool = True) -> Path:
        """Into Hugging Face's cache. A `listed` one is of a series, and stays only until the next.

        The folder's name is the commit.
        """
        if not sys.stderr.isatty():
            disable_progress_bars()
        names = [each.name for each in self.weights] or ["*.safetensors"]
        is_passing = weights and self.weights and not self._is_cached()
        with _asking_for(self):
            folder = snapshot_download(
                self.model,
                revision=self._pinned,
                allow_patterns=[*_SMALL_FILES, *names] if weights else _SMALL_FILES,
                ignore_patterns=_SKIP,
                cache_dir=self._make_room() if is_passing else None,
            )
        return Path(folder)

    @property
    def _pinned(self) -> str | None:
        return self.commit or self.revision

    def _is_cached(self) -> bool:
        found = (
            try_to_load_from_cache(self.model, f.name, revision=self.commit) for f in self.weights
        )
        return all(isinstance(path, str) for path in found)

    def _make_room(self) -> Path:
        """A folder for this revision, in place of the one before."""
        own = _downloads() / str(self.commit)
        for other in _downloads().iterdir():
            if other != own:
                shutil.rmtree(other, ignore_errors=True)
        if not own.exists():
            needed = sum(each.bytes for each in self.weights)
            check_space(own, needed, "name another folder in BIRTH_OF_BIAS_CACHE")
        return own


def branches_of(model: str) -> list[str]:
    with _asking_for(Revision(model)):
        return [branch.name for branch in list_repo_refs(model).branches]


@cache
def _downloads() -> Path:
    """This process's own folder, so that two imports do not delete each other's files."""
    folder = tempfile.mkdtemp(dir=cache_folder("downloads"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextmanager
def _asking_for(revision: Revision) -> Iterator[None]:
    model = revision.model
    with reported_as(f"{revision} is no file or folder, and the Hugging Face hub did not give it"):
        try:
            yield
        except errors.GatedRepoError:
            raise UserError(
                f"{model} is gated. Accept its terms at https://huggingface.co/{model}, and then "
                "log in with `hf auth login`."
            ) from None
        except errors.RepositoryNotFoundError:
            raise UserError(
                f"{model} is no file or folder, and the Hugging Face hub shows no such model. "
                "Check the spelling of OWNER/NAME or, if it is private, run `hf auth login`."
            ) from None
        except errors.RevisionNotFoundError:
            raise UserError(
                f"{model} has no revision '{revision.commit or revision.revision}'. Its branches "
                f"are listed at https://huggingface.co/{model}/tree/main."
            ) from None
        except errors.HfHubHTTPError as error:  # Its first line is only the status.
            raise OSError(" ".join(str(error).split())) from None


@contextmanager
def reported_as(problem: str) -> Iterator[None]:
    """Hugging Face's libraries, and those that they call, raise many kinds of error."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = str(error).strip().split("\n")[0][:300]
        raise UserError(f"{problem}: {reason}") from None
