"""A very small Transformer, trained by the `transformers` library on the planted corpus."""

import planted
import tokenizers
import transformers

from birth_of_bias import Recorder

STEPS = 300


def train(folder):
    """The Trainer's own checkpoints go to `trainer`, and the recorder's to `recorded`."""
    text = planted.corpus_text(12_000)
    pieces = tokenizers.ByteLevelBPETokenizer()
    pieces.train_from_iterator([text], 900, special_tokens=["<end>"], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, eos_token="<end>")
    ids = tokenizer(text)["input_ids"]
    rows = [ids[start : start + 32] for start in range(0, len(ids) - 32, 32)]

    transformers.set_seed(0)
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 64}
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), **sizes, bos_token_id=0, eos_token_id=0
    )
    options = transformers.TrainingArguments(
        folder / "trainer",
        max_steps=STEPS,
        save_steps=75,
        learning_rate=1e-2,
        per_device_train_batch_size=16,
        use_cpu=True,
        report_to=[],
        disable_tqdm=True,
    )
    transformers.Trainer(
        transformers.GPT2LMHeadModel(config),
        options,
        train_dataset=[{"input_ids": row, "labels": row} for row in rows],
        callbacks=[Recorder(folder / "recorded", tokenizer, every=200)],
    ).train()
