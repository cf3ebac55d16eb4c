// The coach's panel: the moves of a finished game that cost most. Each is a button that shows it in the replay.

import { poll } from "./api.js";
import { box, byId, element } from "./dom.js";

const THINKING = "The coach is going through your moves.";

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

/** Before the moves are counted, the bar only shows that work goes on. */
function showProgress({ done, total }) {
  if (!byId("coach").querySelector("progress")) say(THINKING, element("progress", { ariaLabel: "Moves graded" }));
  if (total) Object.assign(byId("coach").querySelector("progress"), { max: total, value: done });
}

/** Fills the panel. `show` is called with the move chosen, and `heard` with all. */
export async function consult(key, signal, show, heard = () => {}) {
  try {
    heard(showAdvice(await poll(`tables/${key}/coach`, signal, showProgress), show));
  } catch ({ message }) {
    if (!signal.aborted) say(`The coach cannot help: ${message}`);
  }
}
