"""Each eraser against what it guarantees."""

from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from birth_of_bias.backend.erasure import experiment
from birth_of_bias.backend.erasure.method import FitData
from birth_of_bias.backend.erasure.registry import ERASERS

# The authors' library decorates two functions with TorchScript, which torch no longer has.
with mock.patch("torch.jit.script", lambda function: function, create=True):
    from concept_erasure import LeaceEraser

SIGNS = np.tile([1, -1], 9)


def fit_steps(method, vectors, signs, steps):
    return experiment.fit_steps(method, FitData(vectors, signs, None, None, []), steps)


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.sampled_from([0.05, 0.5, 3]))
def test_each_step_is_a_true_projection_that_removes_the_last_direction(seed, scale):
    rng = np.random.default_rng(seed)
    vectors, others = scale * rng.normal(size=(18, 32)), rng.normal(size=(5, 32))
    steps = fit_steps("inlp", vectors, SIGNS, 10)
    assert len(steps) == 11
    np.testing.assert_array_equal(steps[0].eraser(others), others)
    for earlier, step in pairwise(steps):
        erase = step.eraser
        np.testing.assert_allclose(erase(erase(others)), erase(others), atol=1e-10)
        np.testing.assert_allclose(
            erase.removed @ erase.removed.T, np.eye(len(erase.removed)), atol=1e-10
        )
        if earlier.direction:
            np.testing.assert_allclose(earlier.direction.project(erase(others)), 0, atol=1e-7)
        else:
            np.testing.assert_array_equal(erase(others), earlier.eraser(others))
        gap = np.linalg.norm(SIGNS @ erase(vectors)) / np.linalg.norm(SIGNS @ vectors)
        assert (step.direction is None) == (gap < 1e-6)


def test_short_vectors_are_exhausted_after_one_step():
    # All are support vectors then, so the normal is the difference of the means.
    steps = fit_steps("inlp", np.random.default_rng(0).uniform(-0.1, 0.1, (18, 32)), SIGNS, 10)
    assert [len(step.eraser.removed) for step in steps] == [0] + [1] * 10
    assert steps[1].direction is None


def correlated(seed, width, rows=18):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(width, width)) / np.arange(1, width + 1)[:, None]
    return rng.normal(size=(rows, width)) @ mixing + rng.normal(size=width)


def with_gender(seed, width):
    return correlated(seed, width) + np.outer(SIGNS, np.random.default_rng(seed).normal(size=width))


@pytest.mark.parametrize("method", ["mean", "leace"])
@pytest.mark.parametrize("width", [4, 128])
def test_no_linear_probe_beats_chance_on_the_fitted_words(method, width):
    vectors = with_gender(0, width)
    _, step = fit_steps(method, vectors, SIGNS, 1)
    erased = step.eraser(vectors)
    assert LogisticRegression().fit(vectors, SIGNS).score(vectors, SIGNS) > 0.75
    np.testing.assert_allclose(LogisticRegression().fit(erased, SIGNS).coef_, 0, atol=1e-6)
    np.testing.assert_allclose(step.eraser(erased), erased, atol=1e-9)
    assert np.linalg.matrix_rank(erased - vectors) == 1
    assert step.direction is None


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.sampled_from([8, 64, 128]))
def test_leace_agrees_with_its_authors_package(seed, width):
    vectors, others = with_gender(seed, width), correlated(seed + 1, width)
    oracle = LeaceEraser.fit(torch.tensor(vectors), torch.tensor(SIGNS > 0).double())
    _, step = fit_steps("leace", vectors, SIGNS, 1)
    np.testing.assert_allclose(step.eraser(others), oracle(torch.tensor(others)), atol=1e-8)


@pytest.mark.parametrize("method", [name for name in ERASERS if not ERASERS[name].moves_words])
@pytest.mark.parametrize(
    "vectors",
    [
        np.outer(SIGNS, np.ones(12)),  # a covariance of rank one
        np.ones((18, 12)),
        with_gender(0, 12) * (np.arange(12) < 3),
        with_gender(0, 12)[:2],
    ],
)
def test_degenerate_words_give_finite_vectors(method, vectors):
    signs = SIGNS[: len(vectors)]
    erase = fit_steps(method, vectors, signs, ERASERS[method].steps)[-1].eraser
    assert np.isfinite(erase(correlated(1, 12))).all()
    if method in ("mean", "leace"):
        np.testing.assert_allclose(signs @ erase(vectors), 0, atol=1e-9)


def test_zeroing_the_unit_changes_that_axis_alone():
    vectors, others = correlated(0, 16), correlated(1, 16)
    vectors[:, 5] -= 20 * SIGNS
    erased = fit_steps("unit", vectors, SIGNS, 1)[1].eraser(others)
    np.testing.assert_array_equal(erased, others * (np.arange(16) != 5))


def test_random_directions_cost_a_dimension_each_and_ignore_the_groups():
    steps, other_steps = (fit_steps("random", with_gender(n, 32), SIGNS, 10) for n in (0, 1))
    for k, (step, other) in enumerate(zip(steps, other_steps, strict=True)):
        projection = step.eraser(np.eye(32))
        np.testing.assert_allclose(np.linalg.eigvalsh(projection), np.arange(32) >= k, atol=1e-9)
        np.testing.assert_array_equal(projection, other.eraser(np.eye(32)))
        assert step.direction is not None
