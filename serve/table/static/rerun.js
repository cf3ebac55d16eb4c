// Steps through a replay, forward and back. Scenes are fetched as they are reached.

import { post } from "./api.js";
import { beatMs, button, log, offer, setPaused, whilePaused } from "./controls.js";
import { byId, element } from "./dom.js";

const LOG_LINES = 40;

export class Rerun {
  constructor(table, felt, signal, fail) {
    Object.assign(this, { table, felt, signal, fail, scenes: [], at: 0, over: false, moves: Promise.resolve() });
    this.slider = element("input", { type: "range", min: 0, value: 0, ariaLabel: "Scene" });
    this.slider.oninput = () => this.jump(this.slider.valueAsNumber);
  }

  async run() {
    setPaused(true);
    await this.go(() => 0);
    offer(
      button("Start", "Home", () => this.jump(0), { keyName: "Home" }),
      button("Back", "ArrowLeft", () => this.step(-1), { keyName: "←" }),
      button("Play", " ", () => byId("pause").click(), { keyName: "Space" }),
      button("Next", "ArrowRight", () => this.step(1), { keyName: "→", className: "primary" }),
      button("End", "End", () => this.jump(Infinity), { keyName: "End" }),
      this.slider,
    );
    for (;;) {
      await whilePaused();
      await this.go((at) => at + 1);
      if (this.over && this.at === this.scenes.length - 1) setPaused(true);
      await new Promise((wake) => setTimeout(wake, this.scenes[this.at].beats * beatMs()));
    }
  }

  step(by) {
    setPaused(true);
    this.go((at) => at + by).catch(this.fail);
  }

  jump(to) {
    setPaused(true);
    this.go(() => to).catch(this.fail);
  }

  /** Moves wait for each other, since any may have to fetch. */
  go(target) {
    this.moves = this.moves.then(() => this.show(target(this.at)));
    return this.moves;
  }

  async show(wanted) {
    while (wanted >= this.scenes.length && !this.over && !this.signal.aborted) {
      const act = await post(`tables/${this.table.key}/advance`);
      this.scenes.push(...act.scenes);
      this.over = act.over;
    }
    this.signal.throwIfAborted();
    const before = this.at;
    this.at = Math.max(0, Math.min(wanted, this.scenes.length - 1));
    const scene = this.scenes[this.at];
    this.felt.draw(scene, this.at === before + 1 ? scene.beats * beatMs() : 0);
    Object.assign(this.slider, { max: this.scenes.length - 1, value: this.at });
    byId("log").replaceChildren();
    for (const { text } of this.scenes.slice(Math.max(0, this.at - LOG_LINES), this.at + 1)) log(text);
  }
}
