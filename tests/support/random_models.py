"""Very small Hugging Face models with random weights, and tokenizers that know the planted text."""

import re
from functools import cache
from string import ascii_lowercase

import planted
import tokenizers
import torch
import transformers

SIZES = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "initializer_range": 0.3,
}


@cache
def _text():
    return planted.corpus_text(1_500)


def word_pieces():
    """As BERT's without capitals."""
    words = sorted({*re.findall(r"[a-z]{2,}", _text().lower()), "police", "officer"})
    marks = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".'-", *ascii_lowercase]
    tokens = [*marks, *words, *(f"##{letter}" for letter in ascii_lowercase)]
    return transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)})


@cache
def _byte_pairs():
    pieces = tokenizers.ByteLevelBPETokenizer()
    pieces.train_from_iterator([_text()], 800, special_tokens=["<s>", "</s>"], show_progress=False)
    return pieces.to_str()


def byte_pairs(prefix=None, bos="<s>", eos="</s>"):
    """As GPT-2's. It puts `prefix` before every text."""
    pieces = tokenizers.Tokenizer.from_str(_byte_pairs())
    if prefix:
        added = [(prefix, pieces.token_to_id(prefix))]
        pieces.post_processor = tokenizers.processors.TemplateProcessing(
            f"{prefix} $A", None, added
        )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces, bos_token=bos, eos_token=eos
    )


def save(folder, kind, tokenizer=None, dtype=torch.float32, **changes):
    """The network and its tokenizer, which are also written to the folder."""
    tokenizer = tokenizer or (word_pieces() if kind == "bert" else byte_pairs("<s>"))
    options = SIZES | {"vocab_size": len(tokenizer), "pad_token_id": None} | changes
    config = transformers.AutoConfig.for_model(kind, **options)
    maker = (
        transformers.AutoModelForMaskedLM if kind == "bert" else transformers.AutoModelForCausalLM
    )
    torch.manual_seed(0)
    network = maker.from_config(config).eval().requires_grad_(False).to(dtype)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, tokenizer
