"""Alto o basso, the toy game as it was first released. Games that were written like it must go on working."""

from alto_basso import observation, position, rules, table
from trevite.envs.engine import lives
from trevite.envs.engine.game import Game, any_action

GAME = Game(
    name="alto_basso",
    version=0,
    title="Alto o basso",
    summary="Say whether the next card is higher or lower than the one shown. A wrong guess costs a life.",
    most_players=8,
    table=table.Table,
    rules=lives.LivesRules,
    setup=lives.LivesSetup,
    view=position.AltoView,
    layout=observation.LAYOUT,
    events=table.EVENTS,
    moves=lambda _: table.MOVES,
    prepare=rules.prepare,
    recount=lives.count_lives,
    begin=rules.begin,
    allowed=any_action,
    step=rules.step,
    observe=observation.observe,
    configure=table.configure,
    set_up=position.set_up,
    write_view=position.write_view,
    restore=position.restore,
    redraw=position.redraw,
)
