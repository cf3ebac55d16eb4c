// The second line of a hint: the chance to win after each move. The server works it out beside the game.

import { poll } from "./api.js";
import { byId } from "./dom.js";

const WORKING = "Working out your chances…";

const show = (text) => (byId("chances").textContent = text);

export class Chances {
  asking = null; // aborts the requests for the open question
  isWarm = false;

  constructor(table, signal) {
    this.table = table;
    this.signal = signal;
    signal.addEventListener("abort", () => show(""));
  }

  /** A question is open. Its chances are asked for once hints are on. */
  open() {
    if (!this.table.has_chances) return;
    this.asking = new AbortController();
    const signal = AbortSignal.any([this.signal, this.asking.signal]);
    // The first are asked for in any case, so that all is compiled by the time that the coach is needed.
    const warmsUp = !this.isWarm && this.table.can_warm_up;
    this.isWarm = true;
    if (warmsUp || document.body.classList.contains("hinting")) this.ask(signal);
    else byId("hint-switch").addEventListener("click", () => this.ask(signal), { once: true, signal });
  }

  close() {
    this.asking?.abort();
    show("");
  }

  async ask(signal) {
    try {
      const { text } = await poll(`tables/${this.table.key}/chances`, signal, () => show(WORKING));
      show(text);
    } catch ({ message }) {
      if (!signal.aborted) show(`Your chances are not known: ${message}`);
    }
  }
}
