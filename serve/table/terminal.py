"""The turn-based games in a terminal, told from the same scenes as in the browser."""

import time

from rich.console import Console
from rich.text import Text

from trevite.common.errors import InputError
from trevite.envs.drawing.artists import scene_of
from trevite.envs.drawing.rulebook import rules_of
from trevite.envs.drawing.scene import Prompt
from trevite.envs.drawing.text import write_scene
from trevite.envs.registry import find
from trevite.serve.table.menu import Menu
from trevite.serve.table.session import PERSON, Match

HINT, QUIT = "h", "q"


def play_in_terminal(menu: Menu, seconds_a_beat: float) -> Match:
    """Play the menu's first table until the game ends, or the person quits."""
    game, console = find(menu.first.game), Console(highlight=False, markup=False)
    if game.simultaneous:
        raise InputError(f"{game.title} is played in real time, so it needs the browser: drop --terminal")
    with console.status("Getting the table ready. The first time, this can take a minute."):
        match = menu.deal(menu.first)
        update = match.advance()
    console.print(f"{match.live.spec}.", *rules_of(match.live.spec), style="italic")
    if match.notice:
        console.print(match.notice, style="red")
    warned = ""
    while True:
        if update.warning != warned:
            warned = update.warning
            console.print(warned, style="red")
        for scene in update.scenes:
            console.print(scene.text)
            if seconds_a_beat > 0 and scene.places[PERSON].playing:
                time.sleep(seconds_a_beat * scene.beats)
        if update.over:
            _draw(console, match)
            return match
        if update.prompt is None:
            update = match.advance() if PERSON in match.live.playing() else match.skip()
            continue
        _draw(console, match)
        action = _ask(console, update.prompt)
        if action is None:
            return match
        update = match.answer(action)


def _draw(console: Console, match: Match) -> None:
    scene = scene_of(match.live, PERSON)
    scene.lines, scene.result = [match.stage.retell(line) for line in scene.lines], ""
    console.print(write_scene(scene, match.stage.names), style="cyan", soft_wrap=True)


def _ask(console: Console, prompt: Prompt) -> int | None:
    """The chosen action, or None to quit. A key or a label chooses; Enter does where there is no choice."""
    legal = [choice for choice in prompt.choices if choice.legal]
    actions = {name: each.action for each in legal for name in (each.key, each.label.lower()) if name}
    if len(legal) == 1:
        actions[""] = legal[0].action
    menu = "  ".join(f"[{choice.key}] {choice.label}" for choice in legal)
    console.print(prompt.scene.text, style="bold")
    while True:
        try:
            typed = console.input(Text(f"{menu}  [{HINT}] Hint  [{QUIT}] Quit > ")).strip().lower()
        except EOFError:
            typed = QUIT
        if typed in actions:
            return actions[typed]
        if typed in (QUIT, "quit"):
            return None
        console.print(
            f"Hint: {prompt.hint}" if typed in (HINT, "hint") else "Type one of the keys in brackets."
        )
