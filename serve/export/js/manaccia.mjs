// Manaccia: the checks of a view, and the features that it gives.

import { checkLength, checkSeat, refuse, sum } from "./checks.mjs";
import { PACK, inOrder, oneHot, rankOf } from "./seats.mjs";

const CLIP = 64;
const TICKS_UNIT = 4;
const PILE_UNIT = 10;

export const BY_SEAT = "stacks";

export const cardsOf = ({ decks, ranks }) => 4 * ranks * decks;

/** The rules, with the number of decks filled in. */
export function atTable(rules, players) {
  const decks = rules.decks ?? Math.max(2, Math.ceil(players / 8));
  const cards = cardsOf({ ...rules, decks });
  if (cards < players) refuse(["rules", "decks"], `${cards} cards are too few for ${players} players`);
  if (Array.isArray(rules.noise) && rules.noise.length !== players) {
    refuse(["rules", "noise"], `has ${rules.noise.length} entries for ${players} seats`);
  }
  return { ...rules, decks };
}

export const noiseOf = (rules, seat) => (Array.isArray(rules.noise) ? rules.noise[seat] : rules.noise);

/** The turner, and by seat who is in the game. */
function seatPlayers(view, rules) {
  const { seat, stacks } = view;
  // A lone holder of cards is still playing only because the last turner's window is open.
  const alone = stacks[seat] === sum(stacks) && !view.playing && view.glimpses.length > 0;
  const turner = view.turner ?? (alone ? (seat + stacks.length - 1) % stacks.length : seat);
  checkSeat("turner", turner, stacks.length);
  const playing = view.playing ?? stacks.map((cards, player) => cards > 0 || player === seat || player === turner);
  checkLength("playing", playing, stacks.length);
  if (sum(playing) < 2) refuse("playing", "at least two players must be in the game, or it is over");
  for (const [player, cards] of stacks.entries()) {
    const inPlay = cards > 0 || player === turner;
    if (!playing[player] && inPlay)
      refuse(["playing", player], "a player who holds or turns cards is in the game");
    if (playing[player] && !inPlay && !rules.stay_in && view.playing) {
      refuse(["playing", player], "without stay_in, only the turner plays on with no cards");
    }
  }
  return { turner, playing };
}

/** Refuse a count, pile or glimpses that no step of a game in progress could show. */
function checkMoment({ seat, stacks, pile, count, glimpses, slapped }, rules, speaking, turner, playing) {
  if (speaking && !rules.spoken_count) refuse("speaking", "needs the rule spoken_count");
  if (speaking && !stacks[turner]) refuse("turner", "has no card to turn");
  if (!speaking && !pile) refuse("pile", "includes the card just turned, so it is at least 1");
  const due = pile && ((pile - 1) % rules.ranks) + 1;
  if (count !== due) refuse("count", `it restarts with each pile, so a pile of ${pile} has the count ${due}`);
  if (speaking || !playing[seat]) {
    if (glimpses.length)
      refuse("glimpses", "must be empty in a speaking step, and for a player who has left");
  } else if (glimpses.length < 1 || glimpses.length > rules.ticks) {
    refuse("glimpses", `a window gives 1 to ${rules.ticks}, not ${glimpses.length}`);
  }
  if (slapped && glimpses.length < 2)
    refuse("slapped", "there was no earlier step in this window to slap in");
  if (slapped && rules.false_slap_penalty && sum(playing) === 2) {
    refuse("slapped", "between two players, a slap closes the window");
  }
  if (!playing[seat]) refuse("turn", `seat ${seat} is not to move`);
}

/** The last card among `events`, with who slapped it and who then took the pile. */
function lastCard(events) {
  let last = { slaps: [] };
  for (const { type, seat, card, match } of events) {
    if (type === "card") last = { missed: last.rank > 0, rank: rankOf(card), match, turner: seat, slaps: [] };
    else if (type === "slap" && last.rank) last.slaps.push(seat);
    else if (type === "take" && last.rank) last.taker = seat;
  }
  return last;
}

export function read(view, rules) {
  const { seat, stacks, pile, count, glimpses, slapped } = view;
  const cards = sum(stacks) + pile;
  if (cards < 1 || cards > cardsOf(rules)) {
    refuse("stacks", `with the pile these are ${cards} cards, and rules.decks gives ${cardsOf(rules)}`);
  }
  const { turner, playing } = seatPlayers(view, rules);
  const speaking = view.speaking ?? (rules.spoken_count && !glimpses.length);
  checkMoment(view, rules, speaking, turner, playing);

  const tick = Math.max(0, glimpses.length - 1);
  const features = (events) => {
    const seats = inOrder(playing, seat);
    const last = lastCard(events);
    const clipped = (value) => Math.min(Math.max(value, -CLIP), CLIP);
    return {
      seats,
      share: (stacks[seat] + pile / seats.length) / cards,
      head: {
        glimpse: clipped(glimpses.at(-1) ?? 0),
        evidence: clipped(glimpses.reduce((total, glimpse) => Math.fround(total + Math.fround(glimpse)), 0)),
        tick: tick / TICKS_UNIT,
        first_tick: glimpses.length === 1,
        last_tick: glimpses.length === rules.ticks,
        slapped,
        noise: noiseOf(rules, seat),
        pile: pile / PILE_UNIT,
        speaking,
        count: oneHot(count),
        shown: last.rank > 0,
        missed: last.missed ?? false,
        matched: last.match ?? false,
        last_card: oneHot(last.rank),
      },
      slot: {
        present: () => 1,
        stack: (player) => stacks[player] / PACK,
        turner: (player) => player === turner,
        showed: (player) => player === last.turner,
        had_slapped: (player) => last.slaps.includes(player),
        took: (player) => player === last.taker,
      },
    };
  };
  const says = Number(speaking && seat === turner);
  const sayings = Array.from({ length: rules.spoken_count * rules.ranks }, (_, index) => `say ${index + 1}`);
  const mask = [1 - says, Number(!speaking && !slapped), ...sayings.map(() => says)];
  const window = { tick, closes: glimpses.length === rules.ticks };
  return { mask, moves: ["wait", "slap", ...sayings], highestRank: rules.ranks, features, window };
}
