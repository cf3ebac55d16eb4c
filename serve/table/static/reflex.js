// Times a person's slaps, from the moment that each card is drawn.

import { packOf } from "./cards.js";
import { beatMs, button, holdChanges, isHeld, log, notePress, offer, unsettled, whileHeld } from "./controls.js";
import { byId, element, sleep } from "./dom.js";

const MIN_GAP_MS = 120; // between two cards, so that a late hand does not fall on the next

export class Reflex {
  constructor(match) {
    this.match = match;
    this.button = button("Slap!", " ", () => this.slap(), { keyName: "Space", className: "primary slap" });
    this.button.onpointerdown = this.button.onclick;
  }

  /** Each card takes one slap, which is shown at once, even if its window has closed. */
  slap() {
    if (!this.card || isHeld() || !this.button.isConnected) return;
    const { shown, windowMs, answer } = this.card;
    const ms = performance.now() - shown;
    const late = !answer || ms >= windowMs;
    this.card = null;
    notePress();
    this.match.felt.showHand(`${Math.round(ms)} ms${late ? ": too late" : ""}`);
    if (late) log(`You slapped at ${Math.round(ms)} ms, after the time was up.`);
    answer?.(late ? {} : { slap_ms: ms });
  }

  /** Resolves to the answer for the server. A card that is paused is covered, and later timed afresh. */
  async time(prompt) {
    const { match } = this;
    if (!this.ready) await this.getReady(prompt);
    if (!this.button.isConnected) offer(this.button);
    for (;;) {
      await match.wait(sleep(MIN_GAP_MS));
      await match.wait(sleep(unsettled()).then(whileHeld));
      await match.wait(new Promise(requestAnimationFrame));
      const answer = isHeld() ? null : await match.wait(this.open(prompt));
      if (answer) return answer;
      this.card = null;
      this.cover(prompt, "The card will be shown again.");
      await match.wait(whileHeld().then(() => sleep(beatMs())));
    }
  }

  cover({ scene }, text) {
    this.match.present({ scene: { ...scene, text, middle: { ...scene.middle, card: "back" } } });
  }

  async getReady(prompt) {
    this.cover(prompt, "Slap when the card equals the count: press Space, or tap the table.");
    await this.match.wait(element("img", { src: packOf(this.match.table) }).decode()); // no card is timed unseen
    await this.match.choose((go) => [button("Ready", " ", go, { keyName: "Space", className: "primary" })]);
    this.ready = true;
    byId("felt").onpointerdown = () => this.slap();
    offer(this.button);
    await this.match.wait(sleep(beatMs()));
  }

  /** Shows the card and times it. Resolves to the answer, or to null if the game is paused meanwhile. */
  async open(prompt) {
    this.match.felt.showHand(null);
    this.match.present(prompt);
    const card = { shown: performance.now(), windowMs: prompt.window_ms };
    const closed = new AbortController();
    this.card = card;
    document.body.dataset.window = "open";
    const answer = await new Promise(async (resolve) => {
      card.answer = resolve;
      setTimeout(resolve, prompt.window_ms, {});
      while (!isHeld()) await holdChanges(closed.signal);
      resolve(null);
    });
    closed.abort();
    card.answer = null;
    delete document.body.dataset.window;
    return answer;
  }
}
