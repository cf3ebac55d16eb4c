"""Stop: keep your card or swap it, and do not hold the lowest."""

from trevite.envs.engine.lives import LivesGame
from trevite.envs.stop import (
    observation,
    position,
    prospects,
    raw,
    retracing,
    rules,
    situations,
    state,
    table,
    tracker,
)

GAME = LivesGame(
    name="stop",
    version=0,
    title="Stop",
    summary="Keep your hidden card or swap it with the next player. The lowest card loses a life.",
    most_players=table.MAX_SEATS,
    table=table.Table,
    rules=table.StopRules,
    view=position.StopView,
    layout=observation.LAYOUT,
    events=table.EVENTS,
    moves=lambda _: table.MOVES,
    recount=rules.recount,
    begin=rules.deal,
    step=rules.step,
    observe=observation.observe,
    raw=raw.RAW,
    state=state.STATE,
    configure=table.configure,
    set_up=position.set_up,
    write_view=position.write_view,
    restore=position.restore,
    tracker=tracker.TRACKER,
    deal_hidden=position.deal_hidden,
    retrace=retracing.retrace,
    prospects=prospects.prospects,
    situations=situations.SITUATIONS,
)
