"""The functions that make environments."""

from collections.abc import Mapping
from typing import Any

from trevite.common.errors import need_extra
from trevite.envs.chance.weighed import weighed_deal, with_deal
from trevite.envs.engine.game import Observed
from trevite.envs.interfaces.aec import AecEnv
from trevite.envs.interfaces.opponents import Named, policy_of
from trevite.envs.interfaces.parallel import ParallelEnv
from trevite.envs.live import LiveTable
from trevite.envs.spec import DEFAULT_PLAYERS, Spec
from trevite.envs.views import refuse_if_views_forget


def env(
    game: str,
    players: int = DEFAULT_PLAYERS,
    *,
    render_mode: str | None = None,
    render_seat: int | None = None,
    slots: int | None = None,
    strict: bool = False,
    observation: Observed = "summary",
    keep_players: bool = True,
    **rules: Any,
) -> AecEnv:
    """A PettingZoo AEC environment, with agents `player_0`, `player_1`, ...

    :param game: a name such as "stop", or a version of it such as "stop-v0"
    :param render_seat: draw only what this seat may see; by default, every hand is shown
    :param slots: how many players each observation can hold; by default, `players`
    :param strict: raise on a masked action, instead of playing the game's fallback
    :param observation: "raw" gives what a player has seen since its last decision, in place of a summary.
        In Manaccia, "recall" adds to the summary what a perfect memory would know
    :param keep_players: a player who is out stays among `agents`, and is paid when the game ends.
        With False he is paid, terminated and removed at once.
    :param rules: the game's options, such as `lives=1`
    """
    live = LiveTable(Spec.of(game, players, rules, slots, observation), strict)
    return AecEnv(live, render_mode, render_seat, keep_players)


def parallel_env(
    game: str,
    players: int = DEFAULT_PLAYERS,
    *,
    render_mode: str | None = None,
    render_seat: int | None = None,
    slots: int | None = None,
    strict: bool = False,
    observation: Observed = "summary",
    keep_players: bool = True,
    **rules: Any,
) -> ParallelEnv:
    """A PettingZoo Parallel environment. The arguments are those of `env`."""
    live = LiveTable(Spec.of(game, players, rules, slots, observation), strict)
    return ParallelEnv(live, render_mode, render_seat, keep_players)


def openspiel_game(game: str, players: int = DEFAULT_PLAYERS, **rules: Any) -> Any:
    """A `pyspiel.Game` with explicit chance, for a game that moves by turns. It needs the `openspiel` extra.

    :param rules: the game's options, such as `lives=1`
    """
    spec = Spec.of(game, players, rules)
    need_extra("openspiel", "pyspiel")
    from trevite.envs.interfaces.openspiel import game_at

    return game_at(spec)


def from_view(
    view: Mapping[str, Any],
    seed: int | None = None,
    *,
    render_mode: str | None = None,
    render_seat: int | None = None,
    slots: int | None = None,
    strict: bool = False,
    observation: Observed = "summary",
    keep_players: bool = True,
    against: Named = None,
    allow_code: bool = False,
) -> AecEnv:
    """An AEC environment in the position of `view`, with the hidden cards drawn afresh.

    It is ready to step, and a `reset` would start a new game.

    :param against: an agent without a memory. The cards are then weighed by how it would have played the
        others' moves since the last shuffle. By default every deal that the rules allow is as likely
    """
    live = LiveTable.from_view(view, seed, slots, strict, observation)
    refuse_if_views_forget(live.spec)
    if against is not None:
        assert live.seed is not None
        if deal := weighed_deal(view, policy_of(against, live.spec, allow_code), live.seed):
            with_deal(live, deal)
    return AecEnv(live, render_mode, render_seat, keep_players)
