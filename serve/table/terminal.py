"""The turn-based games in a terminal, told from the same scenes as in the browser."""

import time

from rich.columns import Columns
from rich.console import Console
from rich.text import Text

from trevite.common.errors import InputError
from trevite.serve.table.scene import BACK, Prompt, Scene
from trevite.serve.table.sitting import PERSON, Match

HINT, QUIT = "h", "q"
MOST_COINS = 9


def play_in_terminal(match: Match, seconds_a_beat: float) -> None:
    """Play until the game ends, or the person quits."""
    spec, console = match.live.spec, Console(highlight=False, markup=False)
    if spec.game.simultaneous:
        raise InputError(
            f"{spec.game.title} is played in real time, so it needs the browser: drop --terminal"
        )
    console.print(f"{spec}. {match.stage.how_to_play}", style="italic")
    act = match.advance()
    while True:
        for scene in act.scenes:
            console.print(scene.text)
            if seconds_a_beat > 0 and not scene.seats[PERSON].out:
                time.sleep(seconds_a_beat * scene.beats)
        if act.over:
            _draw(console, act.scenes[-1], match.stage.names)
            return
        if act.prompt is None:
            act = match.skip() if act.scenes[-1].seats[PERSON].out else match.advance()
            continue
        _draw(console, act.prompt.scene, match.stage.names)
        action = _ask(console, act.prompt)
        if action is None:
            return
        act = match.answer(action)


def _draw(console: Console, scene: Scene, names: list[str]) -> None:
    lines = []
    for number, (name, seat) in enumerate(zip(names, scene.seats, strict=True)):
        lives = seat.lives or 0
        line = Text(name + " (dealer)" * (number == scene.dealer), "bold" if lives else "dim")
        line.append(f" {'o' * lives if 0 < lives <= MOST_COINS else lives}", "yellow")
        if seat.card not in (None, BACK):
            line.append(f" [{seat.card}]", "cyan")
        lines.append(line.append(f" {seat.says}", "italic"))
    console.rule(", ".join(filter(None, [scene.middle.heading, f"pot {scene.middle.pot}"])))
    console.print(Columns(lines, padding=(0, 3)))
    if scene.middle.note:
        console.print(scene.middle.note, style="dim")


def _ask(console: Console, prompt: Prompt) -> int | None:
    """The chosen action, or None to quit. A key or a label chooses; Enter does where there is no choice."""
    legal = [choice for choice in prompt.choices if choice.legal]
    actions = {name: choice.action for choice in legal for name in (choice.key, choice.label.lower())}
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
