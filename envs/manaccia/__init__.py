"""Manaccia: slap the pile when the card matches the count, and do not be last."""

from trevite.envs.engine.game import Game
from trevite.envs.manaccia import observation, position, raw, recall, rules, state, table, tracker

GAME = Game(
    name="manaccia",
    version=0,
    title="Manaccia",
    summary="All slap the pile when a card matches the count, and the last takes it. One player loses.",
    most_players=64,
    simultaneous=True,
    last_wins=False,
    table=table.Table,
    rules=table.ManacciaRules,
    view=position.ManacciaView,
    layout=observation.LAYOUT,
    events=table.EVENTS,
    moves=table.moves,
    prepare=rules.prepare,
    recount=rules.recount,
    begin=rules.deal,
    allowed=rules.allowed,
    step=rules.step,
    observe=observation.observe,
    raw=raw.RAW,
    recall=recall.RECALL,
    state=state.STATE,
    configure=table.configure,
    write_view=position.write_view,
    restore=position.restore,
    tracker=tracker.TRACKER,
    deal_hidden=position.deal_hidden,
    retrace=position.retrace,
)
