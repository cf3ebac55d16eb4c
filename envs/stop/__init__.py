"""Stop: keep your card or swap it, and do not hold the lowest."""

from trevite.envs.engine.game import Game, any_action
from trevite.envs.engine.lives import LivesSetup
from trevite.envs.stop import observation, position, raw, rules, state, table

GAME = Game(
    name="stop",
    version=0,
    title="Stop",
    summary="Keep your hidden card or swap it with the next player. The lowest card loses a life.",
    most_players=table.SEATS_AT_MOST,
    table=table.Table,
    rules=table.StopRules,
    setup=LivesSetup,
    view=position.StopView,
    layout=observation.LAYOUT,
    events=table.EVENTS,
    moves=lambda _: table.MOVES,
    prepare=rules.prepare,
    recount=rules.recount,
    begin=rules.deal,
    allowed=any_action,
    step=rules.step,
    observe=observation.observe,
    raw=raw.RAW,
    state=state.STATE,
    configure=table.configure,
    set_up=position.set_up,
    write_view=position.write_view,
    restore=position.restore,
    redraw=position.redraw,
)
