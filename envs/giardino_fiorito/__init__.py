"""Giardino fiorito: bet lives on the next card against your neighbour."""

from trevite.envs.engine.lives import LivesGame
from trevite.envs.giardino_fiorito import (
    control_variate,
    observation,
    position,
    raw,
    rules,
    situations,
    state,
    table,
    tracker,
)

GAME = LivesGame(
    name="giardino_fiorito",
    version=0,
    title="Giardino fiorito",
    summary="Bet up to three lives on the next card, against the next player. Counting cards pays.",
    most_players=64,
    table=table.Table,
    setup=position.GiardinoSetup,
    view=position.GiardinoView,
    layout=observation.LAYOUT,
    events=table.EVENTS,
    moves=lambda _: table.MOVES,
    name_move=table.name_move,
    prepare=rules.prepare,
    begin=rules.begin_flower,
    allowed=rules.allowed,
    step=rules.step,
    observe=observation.observe,
    raw=raw.RAW,
    state=state.STATE,
    add_luck=control_variate.add_luck,
    situations=situations.SITUATIONS,
    set_up=position.set_up,
    write_view=position.write_view,
    restore=position.restore,
    tracker=tracker.TRACKER,
    deal_hidden=position.deal_hidden,
    retrace=position.retrace,
)
