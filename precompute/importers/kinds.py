"""The reader for each kind of model."""

from collections.abc import Sequence
from pathlib import Path

import torch

from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.importers.reader import Reader
from birth_of_bias.precompute.importers.series import Source
from birth_of_bias.precompute.importers.vectors import VectorReader
from birth_of_bias.precompute.importers.word_lstm import LstmReader
lazy from birth_of_bias.precompute.importers.huggingface.reader import TransformerReader


def reader_of(
    series: Sequence[Source], tokenizer: str | None, vocabulary: Path | None, device: torch.device
) -> Reader:
    kind = series[0].kind
    if tokenizer and kind != "transformer":
        raise UserError("--tokenizer goes with a Hugging Face model. An LSTM takes --vocabulary.")
    if vocabulary and kind != "lstm":
        raise UserError("--vocabulary goes with an LSTM. A Hugging Face model takes --tokenizer.")
    if kind == "vectors":
        return VectorReader(series)
    if kind == "lstm":
        return LstmReader(series, vocabulary)

    return TransformerReader(series, tokenizer, device)
