"""Loading a network and its tokenizer: from safetensors only, and with no remote code."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.importers.huggingface import hub
from birth_of_bias.precompute.importers.series import CONFIG, Source

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model")
_SAFE: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def has_tokenizer(folder: Path) -> bool:
    """Without these files, `transformers` would make up an empty tokenizer."""
    return any((folder / name).is_file() for name in _TOKENIZER_FILES)


def find_tokenizer(series: Sequence[Source], chosen: str | None) -> Path:
    places: list[Path | hub.Revision]
    if chosen and (path := Path(chosen).expanduser()).exists():
        places = [path if path.is_dir() else path.parent]
    elif chosen:
        places = [hub.Revision.named(chosen)]
    elif isinstance(first := series[0].place, Path):
        places = [*(source.place for source in series), first.resolve().parent]
    else:
        places = [first, hub.Revision(first.model)]
    for place in places:
        if has_tokenizer(folder := _small_files(place)):
            return folder
    raise UserError(
        f"There is no tokenizer in {chosen or f'{series[0].name} or beside it'}. "
        "Name its folder, or its model on the hub, with --tokenizer."
    )


def load_tokenizer(folder: Path) -> Any:
    with quietly(f"The tokenizer in {folder} cannot be loaded"):
        return transformers.AutoTokenizer.from_pretrained(folder, **_SAFE)


def load_config(place: Path | hub.Revision, name: str) -> Any:
    folder = _small_files(place)
    with quietly(f"{name} cannot be loaded"):
        stated = json.loads((folder / CONFIG).read_bytes())
        if stated.get("auto_map") and stated.get("model_type") not in transformers.CONFIG_MAPPING:
            raise UserError(f"{name} needs code of its own, and such code is never run.")
        return transformers.AutoConfig.from_pretrained(folder, **_SAFE)


def is_masked(config: Any) -> bool:
    """Whether the model fills gaps, as BERT does. Such a class can also be set to read one way."""
    if getattr(config, "is_encoder_decoder", False) or getattr(config, "is_decoder", False):
        return False
    return type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING


def load_network(folder: Path, name: str, dtype: torch.dtype | str = torch.float32) -> Any:
    config = load_config(folder, name)
    if getattr(config, "is_encoder_decoder", False):
        raise UserError(f"{name} has an encoder and a decoder. Name a causal or a masked model.")
    masked = is_masked(config)
    loader = transformers.AutoModelForMaskedLM if masked else transformers.AutoModelForCausalLM
    with quietly(f"{name} cannot be loaded"):
        _refuse_other_weights(folder, name)
        loaded: Any = loader.from_pretrained(
            folder,
            use_safetensors=True,
            dtype=dtype,
            attn_implementation="eager",  # a config may name a kernel to download
            output_loading_info=True,
            **_SAFE,
        )
    network, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise UserError(
            f"{name} is not a whole language model: it lacks {missing[0]}, which would be filled "
            "in at random."
        )
    return network.eval().requires_grad_(False)


def _small_files(place: Path | hub.Revision) -> Path:
    return place if isinstance(place, Path) else place.download(weights=False)


def _refuse_other_weights(folder: Path, name: str) -> None:
    """An index or a config can make `transformers` load a pickle, despite `use_safetensors`."""
    config = json.loads((folder / CONFIG).read_bytes())
    named = [config.get("transformers_weights") or ".safetensors"]
    for index in folder.glob("*.safetensors.index.json"):
        named += json.loads(index.read_bytes())["weight_map"].values()
    is_safe = all(each.endswith((".safetensors", ".safetensors.index.json")) for each in named)
    if not (is_safe and any(folder.glob("*.safetensors"))) or any(folder.glob("adapter_*")):
        raise UserError(
            f"{name} does not have all its weights as safetensors, and nothing else is loaded. "
            "docs/importing.md shows how to convert them."
        )


@contextmanager
def quietly(problem: str) -> Iterator[None]:
    """Without the library's warnings and bars, and with its errors as one line."""
    logs = transformers.utils.logging
    verbosity = logs.get_verbosity()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        with hub.reported_as(problem):
            yield
    finally:
        logs.set_verbosity(verbosity)
