// Plays a game: shows each act at the chosen pace, and sends back the person's answers.

import { download, post } from "./api.js";
import { beatMs, button, log, offer, showHint, whilePaused } from "./controls.js";
import { byId, element } from "./dom.js";

const SHORTEST_GAP_MS = 120; // between two cards to slap, so that a late hand does not fall on the next

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

export class Match {
  /** `watch` opens a replay. Once `signal` aborts, this game touches the page no more. */
  constructor(table, felt, signal, watch) {
    Object.assign(this, { table, felt, signal, watch, path: `tables/${table.key}` });
    this.slapButton = button("Slap!", " ", () => this.slap?.(), { keyName: "Space", className: "primary slap" });
    this.slapButton.onpointerdown = this.slapButton.onclick;
    this.skipButton = button("Skip to the end", "e", () => (this.skipping = true));
  }

  async run() {
    let act = await this.send("advance");
    for (;;) {
      for (const scene of act.scenes) {
        if (!this.skipping || scene === act.scenes.at(-1)) await this.show(scene);
      }
      if (act.over) return this.finish();
      const answer = act.prompt && !this.skipping ? await this.ask(act.prompt) : null;
      act = await (answer ? this.send("answer", answer) : this.send(this.skipping ? "skip" : "advance"));
    }
  }

  async wait(promise) {
    const result = await promise;
    this.signal.throwIfAborted();
    return result;
  }

  send(verb, data) {
    return this.wait(post(`${this.path}/${verb}`, data));
  }

  async show(scene) {
    await this.wait(whilePaused());
    const ms = scene.beats * beatMs();
    this.felt.draw(scene, ms);
    log(scene.text);
    const idle = scene.seats[this.table.person].out || !this.table.has_decisions;
    const standing = idle ? this.skipButton : this.slapping && this.slapButton;
    if (!standing) offer();
    else if (!standing.isConnected) offer(standing);
    await this.wait(sleep(ms));
  }

  async ask(prompt) {
    const answer = await (prompt.window_ms === null ? this.choose(prompt) : this.timeSlap(prompt));
    showHint("");
    return answer;
  }

  present({ scene, hint }) {
    this.felt.draw(scene);
    showHint(`${this.table.adviser}: ${hint}`);
  }

  /** Resolves to null if the person skips instead. */
  async choose(prompt) {
    this.present(prompt);
    const answer = await this.wait(
      new Promise((resolve) => {
        const choices = prompt.choices.map(({ action, label, key, legal }) =>
          button(label, key, () => resolve({ action }), { disabled: !legal, className: "primary choice" }),
        );
        this.skipButton.addEventListener("click", () => resolve(null), { once: true });
        offer(...choices, ...(this.table.has_decisions ? [] : [this.skipButton]));
      }),
    );
    offer();
    return answer;
  }

  async timeSlap(prompt) {
    if (!this.slapping) {
      byId("caption").textContent = this.table.how_to_play;
      await this.wait(new Promise((go) => offer(button("Ready", " ", go, { keyName: "Space", className: "primary" }))));
      this.slapping = true;
      offer(this.slapButton);
      await this.wait(sleep(beatMs()));
    }
    if (!this.slapButton.isConnected) offer(this.slapButton);
    await this.wait(sleep(SHORTEST_GAP_MS).then(whilePaused));
    await this.wait(new Promise(requestAnimationFrame));
    this.present(prompt);
    const shown = performance.now();
    return this.wait(
      new Promise((resolve) => {
        this.slap = () => resolve({ slap_ms: Math.min(performance.now() - shown, prompt.window_ms) });
        setTimeout(resolve, prompt.window_ms, {});
        byId("felt").onpointerdown = this.slap;
        document.body.dataset.window = "open";
      }).finally(() => delete document.body.dataset.window),
    );
  }

  async finish() {
    // Kept as it came: JSON.parse would round a seed above 2 ** 53.
    const replay = await this.wait(download(`${this.path}/replay`));
    const save = () => {
      const href = URL.createObjectURL(replay);
      element("a", { href, download: `${this.table.game}-replay.json` }).click();
      URL.revokeObjectURL(href);
    };
    offer(
      button("Play again", "a", () => byId("setup").firstElementChild.requestSubmit(), { className: "primary" }),
      button("Watch replay", "w", () => this.watch(replay)),
      button("Save replay", "v", save),
    );
  }
}
