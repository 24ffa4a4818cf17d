import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_ratings import CASES, coverage

import arena
from arena.rating.bradley_terry import Evidence
from arena.rating.head_to_head import cycles, score_interval

names = st.sampled_from("abcde")
results = st.lists(
    st.tuples(names, names, st.floats(0, 1), st.integers(0, 5)).filter(lambda row: row[0] != row[1]),
    min_size=1,
)


def test_three_wins_in_four_worked_by_hand():
    ratings = arena.rate([("a", "b", 1)] * 300 + [("a", "b", 0)] * 100, anchor="b")
    assert ratings["b"].elo == 0
    assert ratings["a"].elo == pytest.approx(400 * math.log10(3), abs=0.1)
    # The gap's error is 1 / sqrt(400 · ¾ · ¼) logits, and each is half of that from their mean.
    assert ratings["a"].high - ratings["a"].elo == pytest.approx(1.96 * 173.72 / math.sqrt(75) / 2, abs=0.1)


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_the_truth(case):
    assert 0.92 <= coverage(300, **CASES[case]) <= 0.98


@given(results, st.data())
def test_the_order_of_results_changes_nothing(rows, data):
    assert arena.rate(data.draw(st.permutations(rows))) == arena.rate(rows)


@given(results)
def test_ratings_are_finite_and_the_anchor_is_only_a_shift(rows):
    anchor = rows[0][0]
    plain, anchored = arena.rate(rows), arena.rate(rows, anchor=anchor)
    for name, rating in plain.items():
        assert -math.inf < rating.low < rating.elo < rating.high < math.inf
        assert anchored[name].high == pytest.approx(rating.high - plain[anchor].elo, abs=1e-6)


def test_repeats_of_one_seed_are_not_new_evidence():
    once = [("a", "b", seed % 2, seed) for seed in range(100)]
    assert arena.rate(once * 10)["a"].high == pytest.approx(arena.rate(once)["a"].high, rel=0.02)
    assert arena.rate([row[:3] for row in once * 10])["a"].high < arena.rate(once)["a"].high / 3


def test_little_evidence_gives_a_wide_interval():
    ratings = arena.rate([("a", "b", 1.0), ("b", "c", 0.5)], anchor="c")
    assert list(ratings)[0] == "a"  # noqa: RUF015
    assert all(rating.high - rating.low > 600 for rating in ratings.values())


@pytest.mark.parametrize(
    "row", [("a", "b", 2), ("a", "b", math.nan), ("a", "a", 1), ("a", "b"), ("a", "b", "1")]
)
def test_bad_results_are_refused(row):
    with pytest.raises(arena.InputError, match="a result"):
        arena.rate([row])


def test_a_score_interval_is_agresti_and_coulls_for_independent_wins():
    scores = np.array([1.0] * 15 + [0.0] * 5)
    assert score_interval(scores, np.arange(20)) == pytest.approx((0.5275, 0.8919), abs=1e-4)
    assert score_interval(scores.repeat(2), np.arange(20).repeat(2)) == score_interval(scores, np.arange(20))


@pytest.mark.parametrize(("last_score", "matches", "rings"), [(1, 30, [(0, 1, 2)]), (0, 30, []), (1, 3, [])])
def test_only_a_clear_ring_is_a_cycle(last_score, matches, rings):
    first, second, score = np.repeat([[0, 1, 2], [1, 2, 0], [1, 1, last_score]], matches, axis=1)
    assert cycles(Evidence(first, second, score.astype(float), np.arange(3 * matches))) == rings
