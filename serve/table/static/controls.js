// Everything round the felt: pace, pause, hint, rules, log, buttons and their keys.

import { byId, element, sleep } from "./dom.js";

const BEAT_MS = [1800, 1250, 850, 550, 300, 120, 0]; // by notch of the pace slider
const LOG_LINES = 200;
const DOUBLE_PRESS_MS = 400; // a second press within this time was meant for the same button

const holds = new EventTarget();
let lastPress = -Infinity;

const isOn = (id) => byId(id).ariaPressed === "true";

export const beatMs = () => BEAT_MS[byId("pace").value];

/** Whether the game must stand still: it is paused, or something lies over the table. */
export const isHeld = () => isOn("pause") || isOn("notes-switch") || byId("setup").open;

/** Resolves when that may have changed. */
export const holdChanges = (signal) =>
  new Promise((changed) => holds.addEventListener("change", changed, { once: true, signal }));

export async function whileHeld() {
  while (isHeld()) await holdChanges();
}

function setSwitch(id, on) {
  byId(id).ariaPressed = on;
  byId("pause").firstChild.data = isOn("pause") ? "Go on " : "Pause ";
  holds.dispatchEvent(new Event("change"));
}

export const setPaused = (paused) => setSwitch("pause", paused);

export function log(text) {
  const lines = byId("log");
  lines.prepend(element("li", {}, text));
  lines.children[LOG_LINES]?.remove();
}

export function showHint(text) {
  byId("hint").textContent = text;
}

export function showNotice(text) {
  byId("notice").textContent = text;
}

/** Unlike a notice, it stays after a move. */
export function showWarning(text) {
  byId("warning").textContent = text;
}

/** `key` is as in KeyboardEvent.key, and `keyName` is what the button shows for it. */
export function button(label, key, onclick, { keyName = key.toUpperCase(), ...properties } = {}) {
  const made = element("button", { onclick, ...properties }, `${label} `, key && element("kbd", {}, keyName));
  if (key) made.dataset.key = key.toLowerCase();
  return made;
}

export function notePress() {
  lastPress = performance.now();
}

/** The milliseconds until a press can no longer be the second of a pair. */
export const unsettled = () => Math.max(0, lastPress + DOUBLE_PRESS_MS - performance.now());

/** New buttons do not take the second half of a double press. */
export async function offer(...buttons) {
  const actions = byId("actions");
  actions.replaceChildren(...buttons);
  actions.inert = unsettled() > 0;
  while (unsettled()) await sleep(unsettled());
  actions.inert = false;
}

/** In a game of slaps, Space is pressed at any moment. It must never press the button that has the focus. */
function guardSpace(event) {
  const isSlapping = document.body.classList.contains("real-time") && !byId("setup").open;
  if (event.key === " " && isSlapping) event.preventDefault();
}

function press(event) {
  if (byId("setup").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key.startsWith("arrow") && event.target.type === "range") return;
  if (key === "+" || key === "=") byId("pace").stepUp();
  if (key === "-") byId("pace").stepDown();
  const target = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === key);
  if (!target?.checkVisibility()) return;
  event.preventDefault();
  if (!target.closest("[inert]") && (!event.repeat || key.startsWith("arrow"))) target.click();
}

/** The pace and the hints outlive a reload. */
function keepSettings() {
  const { pace, hints } = JSON.parse(localStorage.getItem("settings")) ?? {};
  byId("pace").value = pace ?? byId("pace").value;
  if (hints) byId("hint-switch").click();
  const keep = () => {
    const settings = { pace: byId("pace").value, hints: isOn("hint-switch") };
    localStorage.setItem("settings", JSON.stringify(settings));
  };
  for (const event of ["pagehide", "visibilitychange"]) addEventListener(event, keep);
}

export function wireControls() {
  addEventListener("keydown", press);
  for (const event of ["keydown", "keyup"]) addEventListener(event, guardSpace); // browsers differ in which clicks
  for (const id of ["pause", "notes-switch"]) byId(id).onclick = () => setSwitch(id, !isOn(id));
  new MutationObserver(() => setPaused(isOn("pause"))).observe(byId("setup"), { attributeFilter: ["open"] });
  addEventListener("resize", () => byId("notes-switch").checkVisibility() || setSwitch("notes-switch", false));
  byId("hint-switch").onclick = () => {
    byId("hint-switch").ariaPressed = document.body.classList.toggle("hinting");
  };
  document.addEventListener("visibilitychange", () => {
    if (document.hidden && document.querySelector(".slap")) setPaused(true); // the one game that does not wait
  });
  keepSettings();
}
