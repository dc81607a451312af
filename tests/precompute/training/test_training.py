import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy

from birth_of_bias.backend.store.manifest import Checkpoint
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.machine import has_fast_bf16
from birth_of_bias.precompute.presets import PRESETS
from birth_of_bias.precompute.training.dropout import PartDropout
from birth_of_bias.precompute.training.sampling import Sampler, inclusion_probabilities
from birth_of_bias.precompute.training.schedule import Schedule
from birth_of_bias.precompute.training.step import Trainer

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
COUNTS = (100_000 / np.arange(1, 1001)).astype(int)
VOCABULARY = Vocabulary(tuple(map(str, range(len(COUNTS)))), tuple(COUNTS))
SMALL = replace(PRESETS["laptop"], width=16, batch_size=8, sequence_length=10, negatives=200)
BATCHES = np.random.default_rng(0).choice(len(COUNTS), (12, 11, 8), p=COUNTS / COUNTS.sum())
BATCH = BATCHES[0]

slow = pytest.mark.slow
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def learn(trainer):
    """The losses of a step on each batch, at a falling rate."""
    losses = [trainer.step(batch, step, 2 / (step + 1)) for step, batch in enumerate(BATCHES)]
    return torch.stack(losses).cpu()


def exact_loss(trainer, embedding, bias, lstm):
    ids = torch.tensor(BATCH)
    outputs, _ = lstm(embedding[ids[:-1]], tuple(trainer.state))
    return cross_entropy(outputs.flatten(0, 1) @ embedding.T + bias, ids[1:].flatten())


@pytest.mark.parametrize("clip", [0.01, 100])
@pytest.mark.parametrize("rows", [8, 3])
def test_a_step_with_the_exact_softmax_is_textbook_sgd(clip, rows, monkeypatch):
    monkeypatch.setattr(f"{Trainer.__module__}._ROWS_AT_ONCE", rows)
    trainer = Trainer(replace(SMALL, softmax="exact", clip=clip), VOCABULARY, CPU, bf16=False)
    trainer.state.normal_()
    lstm = copy.deepcopy(trainer.lstm)
    embedding, bias = (t.clone().requires_grad_() for t in (trainer.embedding, trainer.output_bias))
    expected = [embedding, bias, *lstm.parameters()]
    loss = exact_loss(trainer, embedding, bias, lstm)
    loss.backward()
    torch.nn.utils.clip_grad_norm_(expected, clip)
    expected = [weights - 20 * weights.grad for weights in expected]

    assert trainer.step(BATCH, 0, 20).item() == pytest.approx(loss.item(), rel=1e-6)
    actual = [trainer.embedding, trainer.output_bias, *trainer.lstm.parameters()]
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-4)


def test_the_sampled_loss_estimates_the_exact_one():
    trainer = Trainer(SMALL, VOCABULARY, CPU, bf16=False)
    trainer.embedding *= 30  # so that the predictions are far from the unigram's
    exact = exact_loss(trainer, trainer.embedding, trainer.output_bias, trainer.lstm).item()
    sampled = []
    for step in range(200):
        trainer.start_epoch()
        sampled.append(trainer.step(BATCH, step, 0).item())
    assert np.std(sampled) > 0
    assert np.mean(sampled) == pytest.approx(exact, abs=0.01)


def test_a_sampled_step_changes_only_the_rows_that_it_touches():
    trainer = Trainer(SMALL, VOCABULARY, CPU, bf16=False)
    before = trainer.embedding.clone()
    trainer.step(BATCH, 0, 20)
    changed = (trainer.embedding != before).any(dim=1)
    assert changed[BATCH.ravel()].all()
    assert 150 < changed.sum() < 300


@pytest.mark.parametrize(
    ("device", "bf16"),
    [("cpu", True), ("cuda", False), ("cuda", True)],
)
def test_other_number_formats_and_devices_take_nearly_the_same_step(device, bf16):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    moves = []
    for hardware in ((CPU, False), (torch.device(device), bf16)):
        trainer = Trainer(SMALL, VOCABULARY, *hardware)
        before = trainer.embedding.clone()
        # oneDNN has no bf16 LSTM for a processor without those instructions.
        with torch.backends.mkldnn.flags(enabled=has_fast_bf16(CPU), allow_tf32=None):
            for step in range(3):
                trainer.step(BATCH, step, 1)
        moves.append((trainer.embedding - before).flatten().cpu())
    assert (moves[0] - moves[1]).norm() < 0.05 * moves[0].norm()


def assert_same_on_any_threads(settings, batches, bf16, counts):
    usual, weights = torch.get_num_threads(), []
    for threads in counts:
        torch.set_num_threads(threads)
        trainer = Trainer(settings, VOCABULARY, CPU, bf16)
        for step, batch in enumerate(batches):
            trainer.step(batch, step, 5)
        weights.append(trainer.resume_tensors())
        assert torch.get_num_threads() == threads
    torch.set_num_threads(usual)
    for others in weights[1:]:
        np.testing.assert_equal(others, weights[0])


@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("bf16", [False, True])
def test_several_threads_take_exactly_the_steps_of_one(monkeypatch, bf16, dropout):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_fast_bf16(CPU) or not bf16)
    monkeypatch.setattr(f"{Trainer.__module__}._ROWS_AT_ONCE", 3)
    assert_same_on_any_threads(replace(SMALL, dropout=dropout), [BATCH] * 20, bf16, (1, 2, 5))


@pytest.mark.parametrize("preset", ["tiny", "quick", "laptop", pytest.param("paper", marks=slow)])
def test_a_preset_takes_the_same_steps_on_any_number_of_threads(preset):
    """At its true width and batch, where torch would divide a sum between threads."""
    settings = PRESETS[preset]
    shape = (1, 9) if preset == "paper" else (2, settings.sequence_length + 1)
    batches = np.random.default_rng(0).choice(len(COUNTS), (*shape, settings.batch_size))
    assert_same_on_any_threads(settings, batches, has_fast_bf16(CPU), (1, 2, 6))


def test_dropout_drops_its_share_afresh_and_keeps_the_mean():
    dropout, ones, masks = PartDropout(0.2), torch.ones(100_000), []
    for step, row in [(0, 0), (0, 0), (1, 0), (0, 32)]:
        dropout.seed(7, step, row)
        masks.append(dropout(ones))
    assert (masks[0] == 0).float().mean() == pytest.approx(0.2, abs=0.005)
    assert masks[0].mean() == pytest.approx(1, abs=0.01)
    assert [masks[0].equal(other) for other in masks[1:]] == [True, False, False]


def test_layers_read_one_by_one_take_the_step_of_the_whole_lstm():
    whole, apart = (
        Trainer(replace(SMALL, dropout=share), VOCABULARY, CPU, bf16=False) for share in (0, 1e-12)
    )
    torch.testing.assert_close(learn(apart), learn(whole))
    torch.testing.assert_close(apart.resume_tensors(), whole.resume_tensors())


def test_fp16_as_on_a_gpu_takes_nearly_the_same_step_and_skips_an_overflow():
    plain, mixed = (Trainer(SMALL, VOCABULARY, CPU, bf16) for bf16 in (False, True))
    mixed.lstm_format, mixed.loss_scale = torch.float16, 1024
    before = plain.embedding.clone()
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        for trainer in (plain, mixed):
            trainer.step(BATCH, 0, 1)
        assert (plain.embedding - mixed.embedding).norm() < 0.05 * (plain.embedding - before).norm()
        mixed.loss_scale, before = 1e12, mixed.embedding.clone()
        mixed.step(BATCH, 1, 1)
    assert mixed.embedding.equal(before)


@pytest.mark.parametrize("negatives", [32, 200, 1000])
def test_padded_samples_have_one_shape_and_give_the_same_steps(negatives):
    plain, padded = (
        Trainer(replace(SMALL, negatives=negatives), VOCABULARY, CPU, bf16=False) for _ in range(2)
    )
    padded.sampler = Sampler(COUNTS, negatives, SMALL.seed, padded=True)
    samples = [padded.sampler.draw(batch, step) for step, batch in enumerate(BATCHES)]
    assert len({tuple(part.shape for part in sample) for sample in samples}) == 1
    torch.testing.assert_close(learn(padded), learn(plain))
    torch.testing.assert_close(padded.resume_tensors(), plain.resume_tensors())


@needs_cuda
@pytest.mark.parametrize("softmax", ["sampled", "exact"])
def test_a_replayed_graph_follows_the_cpu_through_new_batches_and_rates(softmax):
    settings = replace(SMALL, softmax=softmax)
    on_cpu, on_gpu = (Trainer(settings, VOCABULARY, device, bf16=False) for device in (CPU, CUDA))
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        torch.testing.assert_close(learn(on_gpu), learn(on_cpu), atol=1e-4, rtol=0)
    found = on_gpu.resume_tensors()
    for name, expected in on_cpu.resume_tensors().items():
        np.testing.assert_allclose(found[name], expected, atol=1e-4, err_msg=name)


@needs_cuda
@pytest.mark.parametrize(("around", "between"), [(0.5, 0), (0, 0.5)])
def test_each_replay_draws_its_own_dropout(around, between):
    trainer = Trainer(replace(SMALL, dropout=around), VOCABULARY, CUDA, bf16=False)
    trainer.lstm.dropout = between
    states = set()
    for _ in range(5):
        trainer.start_epoch()
        trainer.step(BATCH, 0, 0)
        states.add(trainer.state.sum().item())
    assert len(states) == 5


@needs_cuda
def test_a_restored_trainer_on_cuda_goes_on_as_the_first_does():
    first, second = (
        Trainer(replace(SMALL, dropout=0.2), VOCABULARY, CUDA, False) for _ in range(2)
    )
    first.lstm.dropout = second.lstm.dropout = 0  # cuDNN's own generator cannot be saved
    learn(first)
    saved, expected = first.resume_tensors(), learn(first)
    second.restore(saved)
    torch.testing.assert_close(learn(second), expected, atol=1e-4, rtol=0)


@needs_cuda
def test_a_step_on_cuda_never_waits_for_it():
    trainer = Trainer(SMALL, VOCABULARY, CUDA, has_fast_bf16(CUDA))
    trainer.step(BATCH, 0, 1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = trainer.step(BATCH, 1, 1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@given(st.lists(st.integers(1, 10**7), min_size=2, max_size=200), st.integers(1, 250))
def test_the_chances_of_being_drawn_add_up(counts, negatives):
    chances = inclusion_probabilities(np.array(counts), negatives)
    assert chances.sum() == pytest.approx(min(negatives, len(counts)))
    scales = (chances / np.array(counts) ** 0.75)[chances < 1]
    assert np.allclose(scales, scales[:1])


@given(st.sampled_from(list(PRESETS)), st.integers(1, 50_000), st.integers(1, 5))
def test_checkpoints_cover_the_start_every_epoch_and_the_end(preset, steps_per_epoch, epochs):
    settings = replace(PRESETS[preset], epochs=epochs, tokens=None)
    schedule = Schedule(settings, steps_per_epoch)
    steps, debiased = schedule.checkpoint_steps(), schedule.debiased_steps()
    assert {epoch * steps_per_epoch for epoch in range(epochs + 1)} <= set(steps)
    assert steps[-1] == schedule.total_steps == max(debiased)
    in_first_epoch = sum(0 < step <= steps_per_epoch for step in steps)
    assert in_first_epoch == min(settings.first_epoch_checkpoints, steps_per_epoch)
    assert debiased <= set(steps)
    assert len(debiased) == min(settings.debiased_checkpoints, len(steps) - 1)


@pytest.mark.parametrize(
    ("name", "expected"), [("linear", [20, 20, 10, 0]), ("falling", [20, 6, 3, 0])]
)
def test_the_rate_falls_over_the_last_30_percent_or_from_the_start(name, expected):
    schedule = Schedule(replace(PRESETS["laptop"], schedule=name, epochs=2), 500)
    rates = [schedule.learning_rate(step, ()) for step in (0, 700, 850, 1000)]
    assert rates == pytest.approx(expected)


def test_square_spacing_puts_half_of_the_checkpoints_after_the_first_quarter():
    settings = replace(PRESETS["quick"], first_epoch_checkpoints=4, epochs=1, tokens=None)
    assert Schedule(settings, 1600).checkpoint_steps() == [0, 100, 400, 900, 1600]


def test_the_papers_rate_is_quartered_when_an_epoch_brings_no_gain():
    perplexities = {0: 900, 50: 950, 100: 200, 200: 150, 300: 160, 400: 155, 500: 140}
    seen = [Checkpoint(0, step, 0, 0, 0, value, False) for step, value in perplexities.items()]
    schedule = Schedule(PRESETS["paper"], 100)
    assert [schedule.learning_rate(0, seen[:n]) for n in (4, 5, 6, 7)] == [20, 5, 1.25, 1.25]
