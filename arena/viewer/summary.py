"""A match in a few words, from its header alone."""

from statistics import fmean

from arena.matches.replay import Header
from arena.viewer.gist import Gist


def sides(header: Header) -> str:
    teams: dict[int, dict[str, None]] = {}
    for player in header.players:
        teams.setdefault(player.team, {})[player.name] = None
    return " v ".join(" + ".join(names) for names in teams.values())


def verdict(header: Header) -> str:
    players = header.players
    if len({player.team for player in players}) == 1:
        return f"Return {fmean(player.total_reward for player in players):.2f}"
    if header.general_sum:
        teams = dict.fromkeys(player.team for player in players)
        means = [fmean(own.total_reward for own in players if own.team == team) for team in teams]
        return "Returns " + ", ".join(f"{mean:.2f}" for mean in means[:4]) + ", …" * (len(means) > 4)
    best = max(player.outcome for player in players)
    leaders = [player for player in players if player.outcome == best]
    if len({player.team for player in leaders}) > 1:
        return "Draw"
    winner = leaders[0]
    namesakes = any(player.name == winner.name and player.team != winner.team for player in players)
    how = " by forfeit" if any(player.forfeited for player in players) else ""
    return f"{winner.name}{f' ({winner.seat})' if namesakes else ''} wins{how}"


def upset(header: Header | Gist) -> float | None:
    """The most Elo that a player stood below a rival that it beat. None for a draw, or with no ratings."""
    rated = {(own.team, own.outcome, own.elo) for own in header.players if own.elo is not None}
    gaps = (
        theirs - elo
        for team, outcome, elo in rated
        for other, result, theirs in rated
        if team != other and outcome > result
    )
    return max(gaps, default=None)
