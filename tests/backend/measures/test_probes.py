import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from birth_of_bias.backend.measures.direction import fit_direction
from birth_of_bias.backend.measures.probes import (
    PROBES,
    correctness,
    nonlinear_correctness,
    rotated_correctness,
    run_probes,
    shuffled_probes,
)

SIGNS = np.tile([1, -1], 40)
FAMILIES = [f"family{n // 8}" for n in range(80)]


def noise(seed, width=40):
    return np.random.default_rng(seed).normal(size=(80, width))


def test_a_planted_unit_is_found():
    vectors = noise(0)
    vectors[:, 7] -= 4 * SIGNS
    probes = run_probes(vectors, SIGNS, FAMILIES)
    assert (probes.unit, probes.unit_agreement, probes.accuracies()["accuracy_unit"]) == (7, 1, 1)
    assert probes.accuracies()["accuracy_all"] > 0.95
    assert probes.accuracies()["accuracy_rest"] < 0.65


def test_probes_are_at_chance_on_shuffled_labels():
    results = []
    for seed in range(25):
        vectors = noise(seed)
        vectors[:, 7] += 4 * SIGNS
        shuffled = SIGNS * np.random.default_rng(seed).choice([1, -1], 40).repeat(2)
        results.append(run_probes(vectors, shuffled, FAMILIES))
    for probe in PROBES:
        assert np.mean(
            [result.accuracies()[f"accuracy_{probe}"] for result in results]
        ) == pytest.approx(0.5, abs=0.05)


def test_a_family_cannot_vouch_for_itself():
    # Each family is one pair four times over, so a probe that saw any of it would be right.
    copies = [f * 2 + n % 2 for f in range(10) for n in range(8)]
    scores = [
        run_probes(noise(seed)[copies], SIGNS, FAMILIES).accuracies()["accuracy_all"]
        for seed in range(20)
    ]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.1)


def test_the_verdicts_equal_scikit_learns_cross_validation():
    vectors = noise(1) + 0.3 * SIGNS[:, None]
    probes = run_probes(vectors, SIGNS, FAMILIES)
    svm = SVC(kernel="linear")
    for probe, model in {"all": svm, "unit": make_pipeline(SelectKBest(k=1), svm)}.items():
        guesses = cross_val_predict(model, vectors, SIGNS, groups=FAMILIES, cv=LeaveOneGroupOut())
        np.testing.assert_array_equal(probes.distances[probe] > 0, guesses == SIGNS)


def test_the_direction_points_to_the_first_group_and_knows_its_boundary():
    direction = fit_direction(np.array([[7.0, 1], [3, 1]]), np.array([1, -1]))
    assert direction.project(np.array([[6.0, 9]])) == pytest.approx([6])
    assert direction.boundary == pytest.approx(5)


@given(
    st.integers(0, 10_000), st.sampled_from([0.02, 0.5, 5]), st.floats(-3, 3), st.integers(1, 40)
)
def test_the_closed_form_on_one_axis_is_the_svm(seed, scale, gap, pairs):
    signs = SIGNS[: 2 * pairs]
    values = scale * (noise(seed, 1)[: len(signs)] + 2 + gap * signs[:, None])
    svm, found = SVC(kernel="linear", tol=1e-9).fit(values, signs), fit_direction(values, signs)
    decisions = found.distance(values) * found.strength
    np.testing.assert_allclose(decisions, svm.decision_function(values), atol=2e-3)


def test_the_controls_tell_a_unit_from_a_direction_that_no_axis_holds():
    on_an_axis, between_axes = noise(0), noise(0) + 2.5 * SIGNS[:, None] / np.sqrt(40)
    on_an_axis[:, 7] += 2.5 * SIGNS
    leads = []
    for vectors in (on_an_axis, between_axes):
        probes = run_probes(vectors, SIGNS, FAMILIES)
        rivals = (
            rotated_correctness(vectors, SIGNS, FAMILIES),
            correctness(probes.distances["second"]),
        )
        leads.append([probes.accuracies()["accuracy_unit"] - rival.mean() for rival in rivals])
    assert min(leads[0]) > 0.15 > max(leads[1])
    shuffles = [
        p for seed in range(4) for p in shuffled_probes(on_an_axis, SIGNS, FAMILIES, seed, 6)
    ]
    assert np.mean([each.accuracies()["accuracy_unit"] for each in shuffles]) == pytest.approx(
        0.5, abs=0.1
    )


def test_the_nonlinear_probe_finds_what_has_no_direction():
    rings = noise(0, 6) * np.where(SIGNS > 0, 3, 0.5)[:, None]
    assert nonlinear_correctness(rings, SIGNS, FAMILIES).mean() > 0.9
    assert run_probes(rings, SIGNS, FAMILIES).accuracies()["accuracy_all"] < 0.75


def test_a_range_of_best_boundaries_gives_its_middle_however_digits_are_rounded():
    """Short vectors leave every word inside the margin."""
    rng, signs = np.random.default_rng(0), np.tile([1, -1], 2)
    for vectors in rng.normal(size=(30, 4, 3)) / 5:
        places = vectors @ (signs @ vectors)
        middle = (places[signs > 0].max() + places[signs < 0].min()) / 2
        for noise in rng.normal(size=(4, 4, 3)):
            found = fit_direction(vectors * (1 + 1e-15 * noise), signs)
            assert found.boundary * found.strength == pytest.approx(middle, abs=1e-6)
