// A front end in miniature. The page keeps the cards and the rules, and asks the bot for each move.

import * as bot from "./bot.mjs";
import { play } from "./game.mjs";

const YOU = 0;
const LOG_LINES = 12;
const part = (id) => document.getElementById(id);
const element = (tag, textContent, more) =>
  Object.assign(document.createElement(tag), { textContent, ...more });

class Table {
  players = bot.about.players;
  rules = bot.about.rules;
  seats = [...Array(this.players).keys()];
  // What each bot has yet to hear, and the memory from its last answer. Most bots need neither.
  #told = this.seats.map(() => ({ events: [] }));
  #steps = 0;

  name = (seat) => (seat === YOU ? "You" : `Bot ${seat}`);
  isYou = (seat) => seat === YOU;

  deck(ranks = 10, packs = 1) {
    const cards = Array.from(
      { length: 4 * ranks * packs },
      (_, at) => `${((at >> 2) % ranks) + 1}${"DCSB"[at % 4]}`,
    );
    return Array.from({ length: cards.length }, () => cards.splice(Math.random() * cards.length, 1)[0]);
  }

  /** The seats for which `playing` is true, in playing order after `seat`. */
  after(seat, playing) {
    return this.seats.map((step) => (seat + 1 + step) % this.players).filter((player) => playing[player]);
  }

  /** A bot needs every event that its seat has seen. With `only`, no other seat sees this one. */
  note(event, only = null) {
    for (const seat of only === null ? this.seats : [only]) if (seat !== YOU) this.#told[seat].events.push(event);
  }

  /** Moves lives from `seat` to the seat `to`, or with null to the pot. */
  pay(lives, seat, to, amount) {
    lives[seat] -= amount;
    if (to !== null) lives[to] += amount;
    this.note({ type: "lives", seat, to, amount });
    if (!lives[seat]) this.note({ type: "out", seat });
  }

  /** `method` is "move" or "react". */
  ask(method, question) {
    const request = { game: bot.about.game, rules: this.rules, ...question };
    const answer = bot[method](request, { level: Number(part("level").value), ...this.#told[question.seat] });
    this.#told[question.seat] = { events: [], memory: answer.memory };
    return answer;
  }

  /** Says which keys the game takes. */
  explainKeys(text) {
    part("keys").textContent = text;
  }

  show(describe) {
    part("seats").replaceChildren(
      ...this.seats.map((seat) => element("li", `${this.name(seat)}: ${describe(seat)}`)),
    );
  }

  offer(prompt, labels = [], chosen = null) {
    part("prompt").textContent = prompt;
    part("moves").replaceChildren(
      ...labels.map((label) => element("button", label, { onclick: () => chosen(label) })),
    );
  }

  async choose(prompt, labels) {
    const label = await new Promise((chosen) => this.offer(prompt, labels, chosen));
    this.offer("");
    return label;
  }

  /** A game that has been replaced waits here for ever. */
  wait(milliseconds) {
    return new Promise((go) => setTimeout(() => this === current && go(), milliseconds));
  }

  /** Counts the steps about to be played. A game that would pass its limit ends here. */
  async step(count = 1) {
    if ((this.#steps += count) <= this.rules.max_steps) return;
    this.offer("Game over. It has reached its limit of steps, and those still in share the result.");
    await new Promise(() => {});
  }

  async tell(text, milliseconds = 600) {
    part("log").replaceChildren(element("li", text), ...[...part("log").children].slice(0, LOG_LINES));
    await this.wait(milliseconds);
  }
}

let current = null;

async function start() {
  const table = (current = new Table());
  part("log").replaceChildren();
  part("rules").open = false;
  part("moves").focus(); // or Space would press "New game" again
  table.offer("");
  table.offer(`Game over. ${await play(table)}`);
}

document.querySelector("h1").textContent = document.title = `${bot.about.title}, against ${bot.about.agent}`;
part("level").value = bot.about.level;
part("start").onclick = start;
addEventListener("keydown", (event) => {
  if (event.key !== " " || !current || document.activeElement.matches("#moves button")) return;
  if (current.onSpace || document.activeElement === part("moves")) event.preventDefault();
  if (!event.repeat) current.onSpace?.();
});
