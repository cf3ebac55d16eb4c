// Steps through a replay, forward and back. Scenes are fetched as they are reached.

import { post } from "./api.js";
import { consult, markAdvice } from "./coach.js";
import { beatMs, button, log, offer, setPaused, whileHeld } from "./controls.js";
import { byId, element, sleep } from "./dom.js";

const LOG_LINES = 40;

export class Rerun {
  scenes = [];
  coachedMoves = [];
  lastUpdate = 0;
  queue = Promise.resolve(); // jumps wait for each other, since any may have to fetch

  /** `visit.at` is the scene on show, and outlives a reload. */
  constructor({ table, felt, signal, endings, fail, visit }) {
    Object.assign(this, { table, felt, signal, endings, fail, visit });
    this.lastScene = table.length - 1;
    this.slider = element("input", { type: "range", min: 0, max: this.lastScene, value: 0, ariaLabel: "Scene" });
    this.slider.oninput = () => {
      const wanted = this.slider.valueAsNumber;
      this.pauseAt(() => wanted);
    };
  }

  async run() {
    setPaused(true);
    await this.jump((at) => at);
    offer(
      button("Start", "Home", () => this.pauseAt(() => 0), { keyName: "Home" }),
      button("Back", "ArrowLeft", () => this.pauseAt((at) => at - 1), { keyName: "←" }),
      button("Play", " ", () => byId("pause").click(), { keyName: "Space" }),
      button("Next", "ArrowRight", () => this.pauseAt((at) => at + 1), { keyName: "→", className: "primary" }),
      button("End", "End", () => this.pauseAt(() => this.lastScene), { keyName: "End" }),
      this.slider,
      ...this.endings(),
    );
    const showMove = (move) => this.pauseAt(() => move.at);
    consult(this.table.key, this.signal, showMove, (moves) => {
      this.coachedMoves = moves;
      this.jump((at) => at).catch(this.fail);
    });
    for (;;) {
      await whileHeld();
      await this.jump((at) => at + 1);
      if (this.visit.at === this.lastScene) setPaused(true);
      await sleep(this.scenes[this.visit.at].beats * beatMs());
    }
  }

  pauseAt(target) {
    setPaused(true);
    this.jump(target).catch(this.fail);
  }

  /** `target` gives the scene to show, from the one that is on show when its turn comes. */
  jump(target) {
    this.queue = this.queue.then(() => this.show(Math.max(0, Math.min(target(this.visit.at), this.lastScene))));
    return this.queue;
  }

  async show(at) {
    while (at >= this.scenes.length) {
      const update = await post(`tables/${this.table.key}/advance?after=${this.lastUpdate}`, {}, this.signal);
      this.lastUpdate = update.number;
      this.scenes.push(...update.scenes);
    }
    this.signal.throwIfAborted();
    const scene = this.scenes[at];
    const ms = at === this.visit.at + 1 ? scene.beats * beatMs() : 0;
    // Before a move that the coach names, the table puts the question again.
    const coached = this.coachedMoves.findIndex((move) => move.at === at);
    markAdvice(coached);
    this.felt.draw(this.coachedMoves[coached]?.scene ?? scene, ms);
    this.visit.at = at;
    this.slider.value = at;
    byId("log").replaceChildren();
    for (const { text } of this.scenes.slice(Math.max(0, at - LOG_LINES), at + 1)) log(text);
  }
}
