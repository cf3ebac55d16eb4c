// The coach's panel: the moves of a finished game that cost most. Each is a button that shows it in the replay.

import { get } from "./api.js";
import { button } from "./controls.js";
import { box, byId, element } from "./dom.js";

const THINKING = "The coach is going through your moves. The first time at a table, this can take a minute.";

const say = (text, ...more) => byId("coach").replaceChildren(element("p", {}, text), ...more);

export const clearCoach = () => byId("coach").replaceChildren();

function moveButton(move, key, show) {
  const question = element("small", {}, move.scene.text);
  const action = element("span", { className: "opens" }, element("kbd", {}, key), " Show it in the replay");
  const made = element("button", { onclick: () => show(move) }, question, move.verdict, action);
  made.dataset.key = key;
  return made;
}

function showAdvice({ summary, moves }, show) {
  say(summary, box("moves", ...moves.map((move, index) => moveButton(move, `${index + 1}`, show))));
  return moves;
}

/** Marks the move that the table shows, if any. */
export function markAdvice(shown) {
  for (const [index, move] of byId("coach").querySelectorAll(".moves button").entries()) {
    move.ariaPressed = index === shown;
  }
}

/** Fills the panel, at a table that has a coach. `show` is called with the move chosen, and `heard` with all. */
export async function consult(key, signal, show, heard = () => {}, patient = false) {
  try {
    let advice;
    do {
      advice = await get(`tables/${key}/coach?patient=${patient}`, signal);
      signal.throwIfAborted();
      if (advice.thinking && byId("coach").textContent !== THINKING) say(THINKING);
    } while (advice.thinking);
    if (advice.moves) heard(showAdvice(advice, show));
    else if (advice.slow) say("", button("Ask the coach", "c", () => consult(key, signal, show, heard, true)));
    else clearCoach();
  } catch ({ message }) {
    if (!signal.aborted) say(`The coach cannot help: ${message}`);
  }
}
