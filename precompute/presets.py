"""The sizes of study."""

from dataclasses import replace

from birth_of_bias.backend.store.manifest import Settings

_LAPTOP = Settings(
    preset="laptop",
    seed=0,
    layers=2,
    width=128,
    vocabulary_size=30_000,
    epochs=2,
    tokens=None,
    softmax="sampled",
    negatives=512,
    dropout=0.0,
    learning_rate=20.0,
    schedule="linear",
    clip=0.25,
    batch_size=64,
    sequence_length=35,
    first_epoch_checkpoints=32,
    spacing="square",
    later_epoch_checkpoints=4,
    debiased_checkpoints=12,
    perplexity_tokens=20_000,
    debias_perplexity_tokens=10_000,
    max_templates=None,
)

PRESETS = {
    "tiny": replace(
        _LAPTOP,
        preset="tiny",
        layers=1,
        width=64,
        vocabulary_size=5_000,
        epochs=10,
        tokens=1_000_000,
        negatives=256,
        batch_size=16,  # at 64, a million tokens are too few steps to learn even a planted bias
        first_epoch_checkpoints=5,
        spacing="log",
        later_epoch_checkpoints=1,
        debiased_checkpoints=2,
        perplexity_tokens=5_000,
        debias_perplexity_tokens=2_000,
        max_templates=24,
    ),
    "quick": replace(
        _LAPTOP,
        preset="quick",
        layers=1,
        epochs=10,
        tokens=20_000_000,
        schedule="falling",
        batch_size=16,  # A small batch learns sooner, and leaves the other core for measuring.
        first_epoch_checkpoints=24,
        later_epoch_checkpoints=1,
        debiased_checkpoints=2,
        perplexity_tokens=5_000,
        debias_perplexity_tokens=2_000,
        max_templates=48,
    ),
    "laptop": _LAPTOP,
    "paper": replace(
        _LAPTOP,
        preset="paper",
        width=650,
        vocabulary_size=50_000,
        negatives=1024,
        epochs=40,
        dropout=0.2,
        schedule="plateau",
        first_epoch_checkpoints=106,
        spacing="log",
        later_epoch_checkpoints=1,
        perplexity_tokens=100_000,
        debias_perplexity_tokens=50_000,
    ),
}
