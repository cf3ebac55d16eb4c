// Plays a game: shows each update at the chosen pace, and sends back the person's answers.

import { post } from "./api.js";
import { Chances } from "./chances.js";
import { beatMs, button, log, notePress, offer, setPaused, showHint, showNotice, showWarning, whileHeld } from "./controls.js";
import { byId, sleep } from "./dom.js";
import { Reflex } from "./reflex.js";

export class Match {
  inProgress = true;
  skipping = false;
  resolveChoice = null; // of the buttons that are on offer

  /** `endings` makes the buttons for the end. Once `signal` aborts, this game touches the page no more. */
  constructor({ table, felt, signal, endings }) {
    Object.assign(this, { table, felt, signal, endings });
    this.chances = new Chances(table, signal);
    this.reflex = new Reflex(this);
    this.skipButton = button("Skip to the end", "e", () => this.skip(), { className: "skip" });
  }

  async run() {
    let update = this.comeBack() ?? (await this.send("advance", 0));
    for (;;) {
      showWarning(update.warning);
      for (const scene of update.scenes) {
        if (!this.skipping || scene === update.scenes.at(-1)) await this.show(scene);
      }
      if (update.over) break;
      const answer = update.prompt && !this.skipping ? await this.ask(update.prompt) : null;
      if (answer) update = await this.send("answer", update.number, answer);
      else update = await this.send(this.skipping ? "skip" : "advance", update.number);
    }
    this.inProgress = false;
    this.felt.showHand(null);
    offer(...this.endings());
  }

  /** After a reload, all that has happened goes to the log, and the game goes on from its last scene. */
  comeBack() {
    const { update, log: earlierLines } = this.table;
    if (!update?.number) return null;
    for (const line of earlierLines) log(line);
    for (const scene of update.scenes.slice(0, -1)) log(scene.text);
    return { ...update, scenes: update.scenes.slice(-1) };
  }

  /** Resolves as `promise` does, unless the game has been stopped meanwhile. */
  async wait(promise) {
    const result = await promise;
    this.signal.throwIfAborted();
    return result;
  }

  /** The server plays a request once, however often it comes. */
  async send(verb, after, data = {}) {
    try {
      return await this.wait(post(`tables/${this.table.key}/${verb}?after=${after}`, data, this.signal));
    } catch (error) {
      throw Object.assign(error, { unplayed: verb === "answer" });
    }
  }

  skip() {
    this.skipping = true;
    notePress();
    setPaused(false);
    this.resolveChoice?.(null);
  }

  async show(scene) {
    await this.wait(whileHeld());
    const { person, has_decisions: hasDecisions } = this.table;
    const ms = scene.beats * beatMs();
    this.felt.draw(scene, ms);
    log(scene.text);
    if (scene.flights.some(({ what, start }) => what === "hand" && start === person)) this.felt.showHand(null);
    const isIdle = !scene.places[person].playing || !hasDecisions;
    const standingButton = isIdle ? this.skipButton : this.reflex.ready && this.reflex.button;
    if (standingButton && !standingButton.isConnected) offer(standingButton);
    await this.wait(sleep(ms));
  }

  async ask(prompt) {
    this.chances.open();
    const answer = await (prompt.window_ms === null ? this.pick(prompt) : this.reflex.time(prompt));
    this.chances.close();
    showHint("");
    return answer;
  }

  present({ scene, hint }) {
    this.felt.draw(scene);
    showHint(hint ? `${this.table.adviser}: ${hint}` : "");
  }

  /** Offers the buttons that `makeButtons` gives for a callback. A move ends any pause. */
  async choose(makeButtons) {
    const choice = new Promise((resolve) => {
      this.resolveChoice = resolve;
      offer(...makeButtons(resolve));
    });
    const answer = await this.wait(choice);
    notePress();
    setPaused(false);
    showNotice("");
    // They stay where they are, so that a second tap lands on nothing else.
    for (const offered of byId("actions").querySelectorAll(".primary")) offered.disabled = true;
    return answer;
  }

  /** Resolves to null if the person skips instead. */
  pick(prompt) {
    this.felt.showHand(null);
    this.present(prompt);
    return this.choose((resolve) => {
      const moves = prompt.choices.map(({ action, label, key, legal }) =>
        button(label, key, () => resolve({ action }), { disabled: !legal, className: "primary choice" }),
      );
      return this.table.has_decisions ? moves : [...moves, this.skipButton];
    });
  }
}
