import math

import choix
import nashpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from simulated_ratings import CASES, CHAINS, PAIRED_PLAY, chain_figures, coverage, promotion_rate

import arena
from arena.rating.bradley_terry import ELO_PER_LOGIT, fit
from arena.rating.evidence import Evidence
from arena.rating.head_to_head import HeadToHead, score_interval
from arena.rating.nash import equilibrium
from arena.rating.pairing import most_informative
from arena.rating.promotion import ERROR, log_likelihood_ratio, sequential_test


def are_connected(rows):
    reached = set(rows[0][:2])
    for row in rows * 5:
        reached |= set(row[:2]) if reached & set(row[:2]) else set()
    return all(row[0] in reached for row in rows)


names = st.sampled_from("abcde")
results = st.lists(
    st.tuples(names, names, st.floats(0, 1), st.integers(0, 5)).filter(lambda row: row[0] != row[1]),
    min_size=1,
).filter(are_connected)


def test_three_wins_in_four_worked_by_hand():
    ratings = arena.rate([("a", "b", 1)] * 300 + [("a", "b", 0)] * 100, anchor="b")
    assert ratings["b"].elo == 0
    assert ratings["a"].elo == pytest.approx(400 * math.log10(300.5 / 100.5), abs=0.1)  # with Firth's draw
    # The gap's error is 1 / sqrt(400 · ¾ · ¼) logits, and each is half of that from their mean.
    assert ratings["a"].high - ratings["a"].elo == pytest.approx(1.96 * 173.72 / math.sqrt(75) / 2, abs=0.1)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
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
    assert (
        HeadToHead(Evidence(first, second, score.astype(float), np.arange(3 * matches)), 3).cycles() == rings
    )


def simulated(strengths, results, random, seat=0.0):
    """Random pairs, of whom the first has the seat that is worth `seat` logits."""
    first = random.integers(len(strengths), size=results)
    second = (first + random.integers(1, len(strengths), size=results)) % len(strengths)
    score = random.random(results) < expit(strengths[first] - strengths[second] + seat)
    return Evidence(first, second, score * 1.0, np.arange(results), None, first * 0, first * 0 + 1)


@pytest.mark.parametrize("seed", range(3))
def test_ratings_agree_with_choix(seed):
    random = np.random.default_rng(seed)
    evidence = simulated(random.normal(size=8), 12_000, random)
    pairs = [(a, b) if won else (b, a) for a, b, won in zip(*evidence[:3], strict=True)]
    theirs = choix.ilsr_pairwise(8, pairs, tol=1e-10)  # with so many results, the correction is slight
    assert fit(evidence, 8).elo == pytest.approx(ELO_PER_LOGIT * (theirs - theirs.mean()), abs=0.5)


def test_a_seats_worth_is_fitted_apart_from_skill():
    strengths, random = np.array([-1.0, 0, 1]), np.random.default_rng(0)
    fitted = fit(simulated(strengths, 20_000, random, seat=1.5), 3)
    assert fitted.seats == {1: pytest.approx(-1.5 * ELO_PER_LOGIT, abs=10)}
    assert fitted.elo == pytest.approx(
        ELO_PER_LOGIT * strengths, abs=10
    )  # left out, it would shrink them by 50
    assert fit(simulated(strengths, 20_000, random), 3).seats == {}


def test_with_stakes_the_winner_of_the_chips_leads_the_winner_of_the_hands():
    score, stake = np.repeat([[1.0, 0], [1, 3]], [60, 40], axis=1)
    hands = Evidence(np.zeros(100, int), np.ones(100, int), score, np.arange(100))
    assert np.diff(fit(hands, 2).elo) == pytest.approx(-400 * math.log10(60.5 / 40.5), abs=0.2)
    chips = hands._replace(stake=stake)
    assert np.diff(fit(chips, 2).elo) == pytest.approx(400 * math.log10(2), abs=1.5)
    table = HeadToHead(chips, 2)
    assert (table.score[0, 1], table.payoff[0, 1], table.payoff[1, 0]) == pytest.approx((0.6, -0.6, 0.6))


def test_the_tables_interval_is_the_score_interval():
    scores, seeds = np.random.default_rng(0).integers(3, size=40) / 2, np.arange(40) // 2
    low, high = HeadToHead(Evidence(np.ones(40, int), np.zeros(40, int), scores, seeds), 2).interval()
    assert ((low[1, 0] + 1) / 2, (high[1, 0] + 1) / 2) == pytest.approx(score_interval(scores, seeds))


@pytest.mark.parametrize("shape", [(3, 3), (5, 4), (2, 6), (6, 6)])
@pytest.mark.parametrize("seed", range(3))
def test_nash_mixtures_agree_with_nashpy(shape, seed):
    payoffs = np.random.default_rng(seed).normal(size=shape)
    for own, theirs in zip(
        equilibrium(payoffs), next(nashpy.Game(payoffs).vertex_enumeration()), strict=True
    ):
        assert own == pytest.approx(theirs, abs=1e-4)


def test_copies_of_a_player_share_its_weight():
    moves = [0, 1, 1, 1, 2]
    payoffs = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])[np.ix_(moves, moves)]
    assert equilibrium(payoffs)[0] == pytest.approx([1 / 4, 1 / 6, 1 / 6, 1 / 6, 1 / 4], abs=1e-3)
    assert equilibrium(np.zeros((100, 100)))[0] == pytest.approx([0.01] * 100)


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 10**6))
def test_neither_side_can_improve_on_an_equilibrium(rows, columns, seed):
    payoffs = np.random.default_rng(seed).integers(-1, 2, (rows, columns)) * 1.0  # with many ties
    own, others = equilibrium(payoffs)
    assert (own @ payoffs).min() == pytest.approx((payoffs @ others).max(), abs=1e-4)


def test_the_likelihood_ratio_worked_by_hand():
    # The mean is 0.25, and the variance (4 · 0.25² + 0.5) / 4.
    assert log_likelihood_ratio(np.array([0.5, 0.5, 0, 0]), 0.1) == pytest.approx(4 * 0.1 * 0.2 / 0.1875)


@pytest.mark.parametrize("first_seeds", [2, 32])
@pytest.mark.parametrize("case", PAIRED_PLAY)
def test_promotion_holds_its_error_rates(case, first_seeds):
    equal, better = (
        promotion_rate(600, own, first_seeds=first_seeds, **PAIRED_PLAY[case])[0] for own in (0.5, 0.55)
    )
    assert (equal <= ERROR, 1 - better <= ERROR) == (True, True), (equal, better)


def test_a_test_that_is_cut_short_has_no_verdict():
    assert sequential_test(lambda seeds: np.zeros(seeds), 4, 0.05, lambda batch: batch < 1) is None


def test_matches_go_to_the_least_known_player_and_its_equal():
    elo, everyone = np.array([0, 0, 900.0, 900, -900]), np.ones(5, bool)
    covariance = np.diag([300.0, 20, 20, 20, 20]) ** 2
    assert most_informative(elo, covariance, np.outer(everyone, everyone), everyone, [], 1, 32) == [(0, 1)]
    assert most_informative(elo, covariance, np.outer(everyone, everyone), elo == 900, [], 1, 32) == [(2, 3)]


def test_chosen_matches_shrink_the_intervals_more_than_random_ones():
    strengths, widths, everyone = np.linspace(0, 12, 16), {}, np.ones(16, bool)
    for way in ("chosen", "random"):
        random, pairs = np.random.default_rng(0), [(number, number + 1) for number in range(15)]
        for _ in range(7):
            first, second = np.repeat(pairs, 32, axis=0).T
            score = np.random.default_rng(1).random(len(first)) < expit(strengths[first] - strengths[second])
            fitted = fit(Evidence(first, second, score * 1.0, np.arange(len(first))), 16)
            chosen = most_informative(
                fitted.elo, fitted.covariance, np.outer(everyone, everyone), everyone, [], 8, 32
            )
            pairs += (
                chosen if way == "chosen" else [tuple(random.choice(16, 2, replace=False)) for _ in chosen]
            )
        widths[way] = np.sqrt(fitted.covariance.diagonal()).mean()
    assert widths["chosen"] < 0.9 * widths["random"]


def test_a_long_chain_of_equal_steps_keeps_its_length():
    step, results = (
        400 * math.log10(26 / 14),
        [(n + 1, n, float(k < 26)) for n in range(100) for k in range(40)],
    )
    routs = [(n, 0, 1.0) for n in range(20, 101) for _ in range(32)]
    for ratings in (arena.rate(results, anchor=0), arena.rate(results + routs, anchor=0)):
        assert np.diff([ratings[n].elo for n in range(101)]) == pytest.approx(step, rel=0.05)
        assert ratings[100].low < 100 * step < ratings[100].high


@pytest.mark.parametrize("case", CHAINS)
@pytest.mark.slow
def test_intervals_cover_the_truth_along_a_chain(case):
    span, covered = chain_figures(150, 40, **CHAINS[case])
    assert (abs(span - 1) < 0.02, 0.92 <= covered <= 0.98) == (True, True), (span, covered)


def test_a_chain_of_clean_sweeps_stays_finite():
    ratings = arena.rate([(n + 1, n, 1) for n in range(50) for _ in range(10)], anchor=0)
    assert ratings[50].elo == pytest.approx(50 * 400 * math.log10(10.5 / 0.5))


def test_groups_that_never_met_are_refused_by_name():
    with pytest.raises(arena.InputError, match=r"never met.*\(a, b\), \(c, d\)"):
        arena.rate([("a", "b", 1), ("c", "d", 0.5)])


@pytest.mark.parametrize("seeds", [1, 2])
def test_results_that_share_a_few_seeds_are_no_surer_than_independent_ones(seeds):
    marked = [("a", "b", float(match < 30), seed) for seed in range(seeds) for match in range(50)]
    together, apart = arena.rate(marked)["a"], arena.rate([result[:3] for result in marked])["a"]
    assert together.high - together.low > 0.95 * (apart.high - apart.low)
