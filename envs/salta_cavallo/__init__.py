"""Salta cavallo: the cards move the lives, and nobody decides anything."""

from trevite.envs.engine import lives
from trevite.envs.engine.game import Game, any_action
from trevite.envs.salta_cavallo import observation, position, raw, rules, state, table

GAME = Game(
    name="salta_cavallo",
    version=0,
    title="Salta cavallo",
    summary="Turned cards pass lives round the table. It has no decisions: a control for evaluations.",
    most_players=64,
    has_decisions=False,
    table=table.Table,
    rules=lives.LivesRules,
    setup=lives.LivesSetup,
    view=position.SaltaView,
    layout=observation.LAYOUT,
    events=table.EVENTS,
    moves=lambda _: table.MOVES,
    prepare=rules.prepare,
    recount=lives.count_lives,
    begin=rules.begin_deal,
    allowed=any_action,
    step=rules.step,
    observe=observation.observe,
    raw=raw.RAW,
    state=state.STATE,
    configure=table.configure,
    set_up=lives.set_up_lives,
    write_view=position.write_view,
    restore=position.restore,
    redraw=position.redraw,
)
