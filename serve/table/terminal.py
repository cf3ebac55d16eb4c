"""The turn-based games in a terminal, told from the same scenes as in the browser."""

import time

from rich.console import Console
from rich.text import Text

from trevite.common.errors import InputError
from trevite.common.progress import doing
from trevite.envs.drawing.artists import scene_of
from trevite.envs.drawing.rulebook import rules_of
from trevite.envs.drawing.scene import Prompt
from trevite.envs.drawing.text import write_scene
from trevite.envs.registry import find
from trevite.serve.faults import blaming
from trevite.serve.table.menu import Menu
from trevite.serve.table.session import PERSON, Match, Update
from trevite.serve.table.values import chances, why_no_values

HINT = "h"
QUIT = "q"


def play_in_terminal(menu: Menu, seconds_a_beat: float) -> Match:
    """Play the menu's first table until the game ends, or the person quits."""
    game = find(menu.first.game)
    if game.simultaneous:
        raise InputError(f"{game.title} is played in real time, so it needs the browser: drop --terminal")
    with doing("Getting the table ready"):
        match = menu.deal(menu.first)
        update = match.advance()
    console = Console(highlight=False, markup=False)
    console.print(f"{match.live.spec}.", *rules_of(match.live.spec), style="italic")
    if match.notice:
        console.print(match.notice, style="red")

    last_warning = ""
    while True:
        if update.warning != last_warning:
            last_warning = update.warning
            console.print(last_warning, style="red")
        _tell(console, update, seconds_a_beat)
        if update.over or update.prompt:
            _draw(console, match)
        action = _ask(console, match, update.prompt) if update.prompt else None
        has_quit = update.prompt is not None and action is None
        if update.over or has_quit:
            return match
        with doing("Waiting for the bots and the hint"):
            update = _go_on(match, action)


def _go_on(match: Match, action: int | None) -> Update:
    if action is not None:
        return match.answer(action)
    return match.advance() if PERSON in match.live.playing() else match.skip()


def _tell(console: Console, update: Update, seconds_a_beat: float) -> None:
    for scene in update.scenes:
        console.print(scene.text)
        if seconds_a_beat > 0 and scene.places[PERSON].playing:
            time.sleep(seconds_a_beat * scene.beats)


def _draw(console: Console, match: Match) -> None:
    scene = scene_of(match.live, PERSON)
    scene.lines = [match.stage.retell(line) for line in scene.lines]
    scene.result = ""  # the finale has told it
    console.print(write_scene(scene, match.stage.names), style="cyan", soft_wrap=True)


def _ask(console: Console, match: Match, prompt: Prompt) -> int | None:
    """The chosen action, or None to quit. A key or a label chooses; Enter does where there is no choice."""
    legal = [choice for choice in prompt.choices if choice.legal]
    actions = {choice.label.lower(): choice.action for choice in legal}
    actions |= {choice.key: choice.action for choice in legal if choice.key}
    if len(legal) == 1:
        actions[""] = legal[0].action
    options = "  ".join(f"[{choice.key}] {choice.label}" for choice in legal)
    console.print(prompt.scene.text, style="bold")
    while True:
        try:
            typed = console.input(Text(f"{options}  [{HINT}] Hint  [{QUIT}] Quit > ")).strip().lower()
        except EOFError:
            return None
        if typed in actions:
            return actions[typed]
        if typed in (QUIT, "quit"):
            return None
        if typed in (HINT, "hint"):
            _hint(console, match, prompt)
        else:
            console.print("Type one of the keys in brackets.")


def _hint(console: Console, match: Match, prompt: Prompt) -> None:
    console.print(f"Hint: {prompt.hint}")
    spec = match.live.spec
    if why_no_values(spec):
        return
    try:
        with doing("Working out your chances"), blaming(match.bot.name):
            text = chances(match.bot, spec, match.live.view(PERSON), prompt.choices)
    except InputError as error:
        text = f"Your chances are not known: {error}"
    console.print(text)
