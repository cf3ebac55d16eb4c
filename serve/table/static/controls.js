// Everything round the felt: pace, pause, hint, log, buttons and their keys.

import { byId, element } from "./dom.js";

const BEAT_MS = [1800, 1250, 850, 550, 300, 120, 0]; // by notch of the pace slider
const LOG_LINES = 200;

const isOn = (id) => byId(id).ariaPressed === "true";

export const beatMs = () => BEAT_MS[byId("pace").value];

export function setPaused(paused) {
  byId("pause").ariaPressed = paused;
  byId("pause").dispatchEvent(new Event("change"));
}

export async function whilePaused() {
  while (isOn("pause") || byId("setup").open) {
    await new Promise((resume) => byId("pause").addEventListener("change", resume, { once: true }));
  }
}

export function log(text) {
  const lines = byId("log");
  lines.prepend(element("li", {}, text));
  lines.children[LOG_LINES]?.remove();
}

export function showHint(text) {
  byId("hint").textContent = text;
}

/** `key` is as in KeyboardEvent.key, and `keyName` is what the button shows for it. */
export function button(label, key, onclick, { keyName = key.toUpperCase(), ...properties } = {}) {
  const made = element("button", { onclick, ...properties }, `${label} `, element("kbd", {}, keyName));
  made.dataset.key = key.toLowerCase();
  return made;
}

export function offer(...buttons) {
  byId("actions").replaceChildren(...buttons);
}

function press(event) {
  if (byId("setup").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key.startsWith("arrow") && event.target.type === "range") return;
  if (key === "+" || key === "=") byId("pace").stepUp();
  if (key === "-") byId("pace").stepDown();
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (!target) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) target.click();
}

export function wireControls() {
  addEventListener("keydown", press);
  byId("pause").onclick = () => setPaused(!isOn("pause"));
  byId("setup").addEventListener("close", () => setPaused(isOn("pause")));
  byId("hint-switch").onclick = () => {
    byId("hint-switch").ariaPressed = document.body.classList.toggle("hinting");
  };
  document.addEventListener("visibilitychange", () => {
    if (document.hidden && document.querySelector(".slap")) setPaused(true); // the one game that does not wait
  });
}
