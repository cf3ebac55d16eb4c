// From a view to a move.

import { brief, checkSeat, isMapping, parse, refuse, sum } from "./checks.mjs";
import { DATA } from "./data.mjs";
import { BY_SEAT, atTable, read } from "./game.mjs";
import { generatorOf } from "./random.mjs";
import { checkEvents, checkFirst, checkNext, readToken, refuseToken, writeToken } from "./memory.mjs";
import { forward } from "./network.mjs";
import { observe } from "./seats.mjs";

export const about = DATA.about;

/** A request's own keys, checked, and the rest of it. */
export function splitRequest(request, options) {
  if (!isMapping(request)) refuse([], `a view must be an object, not ${brief(request)}`);
  if (!isMapping(options))
    refuse([], `the options must be an object, as in { seed: 1 }, not ${brief(options)}`);
  const { id, level, seed, events, memory, ...question } = { ...request, ...options };
  const choice = parse(DATA.choice, { id, level, seed, events, memory });
  if (!Number.isSafeInteger(choice.seed ?? 0)) refuse("seed", "must be below 2 ** 53, or it is rounded");
  return { choice, question };
}

export const tagged = (id, answer) => (id === null ? answer : { id, ...answer });

export function checkGame(name) {
  const key = String(name)
    .trim()
    .toLowerCase()
    .replace(/^trevite\//, "")
    .replace(/[\s_-]+/g, "_");
  if (typeof name !== "string" || (key !== about.game && key !== `${about.game}_v${about.version}`)) {
    refuse("game", name === undefined ? "is required" : `this bot plays ${about.game}, not ${brief(name)}`);
  }
}

/** Every option at a table of `players`. Without `given`, they are those that the bot was exported with. */
export function rulesAt(given, players) {
  if (players > DATA.most_players)
    refuse(BY_SEAT, `the game seats at most ${DATA.most_players}, not ${players}`);
  return atTable(parse(DATA.rules, given ?? DATA.own_rules, ["rules"]), players);
}

const keyOf = (rules) => JSON.stringify(DATA.options_of_play.map((option) => rules[option]));
const networksByPlayers = []; // each a map from the key of the rules, made when it is first needed

export function networkFor(rules, players) {
  networksByPlayers[players] ??= new Map(
    DATA.variants
      .filter(({ networks }) => players in networks)
      .map((variant) => [keyOf(rulesAt(variant.rules, players)), DATA.networks[variant.networks[players]]]),
  );
  const covered = networksByPlayers[players];
  if (!covered.size) refuse([], `${about.agent} does not play at ${players} players`);
  return covered.get(keyOf(rules)) ?? refuse("rules", `${about.agent} was not trained for these options`);
}

/** Below level 5, a bot slaps later where there is a window, and elsewhere sometimes moves at random. */
function atLevel(probabilities, level, { mask, window }) {
  if (window) {
    const [wait, slap, ...rest] = probabilities;
    const ready = window.closes ? 1 : (DATA.readiness[level][window.tick] ?? 1);
    return [wait + slap * (1 - ready), slap * ready, ...rest];
  }
  const mistakes = DATA.mistakes[level];
  const legal = sum(mask);
  return probabilities.map((probability, action) => (1 - mistakes) * probability + (mistakes * mask[action]) / legal);
}

function sample(probabilities, rng) {
  const point = rng.uniform() * sum(probabilities);
  let reached = 0;
  return probabilities.findIndex((probability) => (reached += probability) > point);
}

/** A checked view with its defaults, its rules, and the game's reading of it. */
function readView(question) {
  checkGame(question.game);
  const view = parse(DATA.view, question);
  if (![null, about.version].includes(view.version)) {
    refuse("version", `this bot plays version ${about.version}, not ${view.version}`);
  }
  const players = view[BY_SEAT].length;
  const rules = rulesAt(view.rules, players);
  view.turn ??= view.seat;
  checkSeat("seat", view.seat, players);
  checkSeat("turn", view.turn, players);
  if (view.over) refuse("over", "the game has ended, so there is no move");
  return { view, players, rules, position: read(view, rules) };
}

const needsToken = (network) => network.observes === "raw" || network.memory > 0;

/** Whose a token is. It is refused from any other agent, table or seat. */
function ownerOf(network, { view, players, rules }) {
  const table = [players, ...DATA.options_of_play.map((option) => rules[option])];
  return { format: 2, agent: network.checksum, game: `${about.game}-v${about.version}`, table, seat: view.seat };
}

/** What the seat knows besides its view: the GRU's `memory`, and the `news` that it has not yet decided on. */
function recall(network, seen, choice) {
  const { view, players, rules, position } = seen;
  const readsEvents = network.observes === "raw";
  if (readsEvents && choice.events === null) {
    refuse("events", `are required: ${about.agent} reads what its seat has seen`);
  }
  if (choice.memory && !needsToken(network)) {
    refuse("memory", `is from another agent: ${about.agent} keeps none, so send none`);
  }
  const token = choice.memory ? readToken(choice.memory, ownerOf(network, seen)) : null;
  const events = readsEvents ? checkEvents(choice.events, players, position.highestRank) : null;
  if (token) checkNext(token.standing, view, events);
  else if (needsToken(network) && choice.memory === null) checkFirst({ ...view, rules }, events);

  const news = [...checkEvents(token?.events ?? [], players, position.highestRank), ...(events ?? [])];
  const memory = token ? (token.state.memory ?? []) : Array(network.memory).fill(0);
  if (memory.length !== network.memory || !Array.from(memory).every(Number.isFinite)) refuseToken();
  return { news, memory };
}

/** The answer to a view, for a `choice` that has been checked. */
export function answer(question, choice) {
  const seen = readView(question);
  const { view, players, rules, position } = seen;
  const network = networkFor(rules, players);
  let { news, memory } = recall(network, seen, choice);

  let probabilities = position.mask; // a forced move is no decision, and leaves the memory as it is
  if (sum(position.mask) > 1) {
    const observation = observe(position.features(news), DATA.layouts[network.observes], network.slots);
    const output = forward(network, observation, position.mask, memory);
    probabilities = atLevel(output.probabilities, choice.level ?? about.level, position);
    memory = output.nextMemory;
    news = [];
  }
  const action = sample(probabilities, generatorOf(choice.seed));
  const result = { action, move: position.moves[action], probabilities };
  if (needsToken(network)) {
    const state = network.memory ? { memory } : {};
    result.memory = writeToken({ ...ownerOf(network, seen), state, events: news }, view);
  }
  return result;
}

export function move(view, options = {}) {
  const { choice, question } = splitRequest(view, options);
  return tagged(choice.id, answer(question, choice));
}
