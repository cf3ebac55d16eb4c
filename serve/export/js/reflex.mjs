// Manaccia by the clock: from a card and the count to the moment of the bot's slap.

import { about, answer, checkGame, networkFor, rulesAt, splitRequest, tagged } from "./bot.mjs";
import { brief, checkLength, checkSeat, isMapping, parse, refuse, sum } from "./checks.mjs";
import { DATA } from "./data.mjs";
import { generatorOf } from "./random.mjs";
import { cardsOf, noiseOf } from "./manaccia.mjs";
import { rankOf } from "./seats.mjs";

const FIRST_SLAP_MS = 300;
const TICK_MS = 60;

/** The reacting seat's view, less its glimpses. */
function viewOf({ game, seat, count, pile, stacks, playing, turner }, players, rules) {
  const cards = cardsOf(rules);
  pile ??= count;
  if (playing) {
    checkLength("playing", playing, players);
    if (!playing[seat]) refuse(["playing", seat], "a player who has left the game does not slap");
  }
  if (!stacks) {
    if (pile > cards) refuse("pile", `rules.decks gives ${cards} cards, so it cannot hold ${pile}`);
    playing ??= Array(players).fill(true);
    stacks = playing.map((plays) => (plays ? Math.floor((cards - pile) / sum(playing)) : 0));
  }
  checkLength("stacks", stacks, players);
  return { game, seat, rules, turner, stacks, playing, pile, count };
}

/** The bot never sees the card. At each step of the window it gets one more glimpse, as in the engine. */
function reaction(request, options) {
  const { choice, question } = splitRequest(request, options);
  const turned = parse(DATA.card, question);
  checkGame(turned.game);
  const players = turned.players ?? (turned.stacks ?? turned.playing)?.length ?? about.players;
  const rules = rulesAt(turned.rules, players);
  checkSeat("seat", turned.seat, players);
  for (const [key, number] of Object.entries({ card: rankOf(turned.card), count: turned.count })) {
    if (number > rules.ranks) refuse(key, `rules.ranks is ${rules.ranks}, so there is no ${number}`);
  }
  const view = viewOf(turned, players, rules);
  const rng = generatorOf(choice.seed);
  for (const key of networkFor(rules, players).observes === "raw" ? ["stacks", "pile", "turner"] : []) {
    if (turned[key] === null)
      refuse(key, `is required: ${about.agent} follows the game, so a default would mislead it`);
  }
  const truth = rankOf(turned.card) === turned.count ? 1 : -1;
  const glimpses = Array.from(
    { length: rules.ticks },
    () => truth + noiseOf(rules, turned.seat) * rng.normal(),
  );
  let { events, memory } = choice;
  let delay = null;
  for (let step = 0; step < rules.ticks && delay === null; step++) {
    const seen = { ...view, glimpses: glimpses.slice(0, step + 1) };
    const moved = answer(seen, { level: choice.level, seed: rng.seed(), events, memory });
    events = [];
    memory = moved.memory ?? null;
    if (moved.move === "slap") delay = FIRST_SLAP_MS + TICK_MS * step;
  }
  return tagged(choice.id, { slap: delay !== null, delay_ms: delay, ...(memory !== null && { memory }) });
}

export function react(card, count, options = {}) {
  if (isMapping(card)) return reaction(card, count ?? {});
  const { delay_ms, memory } = reaction({ card, count }, options);
  if (memory)
    refuse([], `${about.agent} has a memory: call react({ card, count, events, memory }), which returns it`);
  return delay_ms;
}
