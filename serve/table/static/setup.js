// The dialog in which a game is chosen. Its rule fields come from each game's JSON Schema.

import { card } from "./cards.js";
import { box, byId, element } from "./dom.js";

const form = () => byId("setup").firstElementChild;
const spaced = (name) => String(name).replaceAll("_", " ");

function control(schema, value) {
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  if (!choices) return element("input", { value: value === null ? "" : JSON.stringify(value), placeholder: "default" });
  const label = (choice) => ({ true: "yes", false: "no" })[choice] ?? spaced(choice);
  const options = choices.map((choice) => new Option(label(choice), JSON.stringify(choice), false, choice === value));
  return element("select", {}, ...options);
}

function showOptions(game, given) {
  const fields = Object.entries(game.rules.properties).map(([name, schema]) => {
    const input = Object.assign(control(schema, given[name] ?? schema.default), { name: `rule-${name}` });
    return element("label", { title: schema.description }, spaced(name), input);
  });
  byId("options").replaceChildren(...fields);
}

/** A number or list if it reads as one. Anything else goes as typed, for the server to refuse by name. */
function typed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function readSetup() {
  const data = new FormData(form());
  const rules = [...data].filter(([name, text]) => name.startsWith("rule-") && text.trim());
  return {
    game: data.get("game"),
    players: Number(data.get("players")),
    bots: data.get("bots"),
    adviser: data.get("adviser"),
    rules: Object.fromEntries(rules.map(([name, text]) => [name.slice("rule-".length), typed(text)])),
  };
}

export function buildSetup({ games, agents, most_players: most, first }) {
  const choices = games.map((game) => {
    const chosen = game.name === first.game;
    const radio = element("input", { type: "radio", name: "game", value: game.name, checked: chosen });
    radio.onchange = () => showOptions(game, chosen ? first.rules : {});
    if (chosen) radio.onchange();
    const words = box("words", element("b", {}, game.title), element("small", {}, game.summary));
    return element("label", {}, radio, card(game.emblem, { faces: "italian", king: 10 }), words);
  });
  byId("games").replaceChildren(...choices);
  const { players, bots, adviser } = form().elements;
  Object.assign(players, { max: most, value: first.players });
  for (const select of [bots, adviser]) select.append(...agents.map((name) => new Option(name)));
  bots.value = first.bots;
  adviser.value = first.adviser;
}

export function showSetup(problem = "") {
  byId("problem").textContent = problem;
  if (!byId("setup").open) byId("setup").showModal();
}
