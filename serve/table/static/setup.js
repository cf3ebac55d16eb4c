// The dialog in which a game is chosen. The server describes each game's options.
//
// A "setting" is the level or a rule. Each has a usual value, which depends on the game and the bots.

import { card } from "./cards.js";
import { box, byId, element } from "./dom.js";

const RULE = "rule-"; // begins the name of a rule's field

const form = () => byId("setup").firstElementChild;
const settings = () => [...form().elements].filter((field) => "usual" in field);

let menu;
let chosen = new Map(); // by a setting's key, what the person has set. It outlasts a change of game.
let kept; // `chosen` and the request as they were at the last deal, which Cancel goes back to

const gameNamed = (name) => menu.games.find((game) => game.name === name);

function inputFor({ choices, range }, value) {
  if (choices.length) {
    const options = choices.map(([choice, label]) => new Option(label, JSON.stringify(choice), false, choice === value));
    if (value === null) options.unshift(new Option("as usual", ""));
    return element("select", {}, ...options);
  }
  const limits = range ? { type: "number", min: range[0] ?? "", max: range[1] ?? "" } : {};
  return element("input", { ...limits, value: value === null ? "" : JSON.stringify(value), placeholder: "as usual" });
}

function ruleField(game, option) {
  const input = inputFor(option, option.default);
  input.name = RULE + option.name;
  input.usual = input.value;
  input.key = option.common ? option.name : `${game.name} ${option.name}`; // games may use one name for two things
  return element("label", {}, option.label, input, element("small", {}, option.about));
}

/** The rules are never folded away while one of them is not as usual. */
function revealChangedRules() {
  const changed = settings().filter(({ name, value, usual }) => name.startsWith(RULE) && value !== usual);
  byId("changed").textContent = changed.length ? `(${changed.length} changed)` : "";
  if (changed.length) byId("house-rules").open = true;
}

/** Shows the settings of the game and the bots that are selected. */
function showSettings() {
  const { game: gameField, bots, level } = form().elements;
  const game = gameNamed(gameField.value);
  byId("options").replaceChildren(...game.options.map((option) => ruleField(game, option)));
  level.key = "level";
  level.usual = `${game.levels[bots.value]}`;
  for (const field of settings()) field.value = chosen.get(field.key) ?? field.usual;
  revealChangedRules();
}

function showRequest({ rules, level, ...selections }) {
  const fields = form().elements;
  for (const [name, value] of Object.entries(selections)) fields[name].value = value;
  showSettings();
  if (level) fields.level.value = level;
  for (const [name, value] of Object.entries(rules)) fields[RULE + name].value = JSON.stringify(value);
  for (const { key, value, usual } of settings()) {
    if (value !== usual) chosen.set(key, value);
  }
  revealChangedRules();
}

/** A number or list if it reads as one. Anything else goes as typed, for the server to refuse by name. */
function parseTyped(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** The request for the game that the dialog describes. */
export function readSetup() {
  const data = new FormData(form());
  const rules = [...data].filter(([name, text]) => name.startsWith(RULE) && text.trim());
  return {
    game: data.get("game"),
    players: Number(data.get("players")),
    bots: data.get("bots"),
    level: Number(data.get("level")),
    adviser: data.get("adviser"),
    rules: Object.fromEntries(rules.map(([name, text]) => [name.slice(RULE.length), parseTyped(text)])),
  };
}

/** Makes `request` what the dialog proposes from now on. A replay from a file has none. */
export function keepSetup(request) {
  if (!request) return restoreSetup();
  showRequest(request);
  kept = { request, chosen: new Map(chosen) };
}

/** Forgets all that was set since the last deal. */
export function restoreSetup() {
  chosen = new Map(kept.chosen);
  showRequest(kept.request);
  byId("problem").textContent = "";
}

function gameChoice(game) {
  const radio = element("input", { type: "radio", name: "game", value: game.name, onchange: showSettings });
  const words = box("words", element("b", {}, game.title), element("small", {}, game.summary));
  return element("label", {}, radio, card(game.emblem, { faces: "italian", king: 10 }), words);
}

function noteChoice({ target }) {
  if (!("usual" in target)) return;
  chosen.set(target.key, target.value);
  revealChangedRules();
}

export function buildSetup(offered) {
  menu = offered;
  byId("games").replaceChildren(...menu.games.map(gameChoice));
  const { players, bots, adviser } = form().elements;
  players.max = menu.most_players;
  for (const select of [bots, adviser]) select.append(...menu.agents.map((name) => new Option(name)));
  bots.onchange = showSettings;
  form().oninput = noteChoice;
  form().addEventListener("invalid", ({ target }) => reveal(target), true);
  keepSetup(menu.first);
}

function reveal(input) {
  input.closest("details")?.setAttribute("open", "");
  input.focus();
  input.scrollIntoView({ block: "nearest" });
}

/** A refusal names its field by the label on the page. */
function showRefusal({ message = "", field = [] }) {
  const input = field.length && form().elements[field[0] === "rules" ? RULE + field[1] : field[0]];
  const label = input?.labels?.[0]?.firstChild.textContent.trim();
  const text = label ? `${label}: ${message.slice(message.indexOf(": ") + 2)}` : message;
  byId("problem").textContent = text.charAt(0).toUpperCase() + text.slice(1);
  if (label) reveal(input);
}

/** Over a game in progress, the dialog says what Deal would cost, and a stray key only goes back to the game. */
export function showSetup(refusal = {}, gameInProgress = false) {
  byId("in-progress").hidden = !gameInProgress;
  if (!byId("setup").open) {
    byId("setup").showModal();
    byId(gameInProgress ? "cancel" : "deal").focus();
  }
  showRefusal(refusal);
}
