// Stop: the checks of a view, and the features that it gives.

import { checkLength, refuse, sum } from "./checks.mjs";
import { DATA } from "./data.mjs";
import { LIVES_UNIT, checkLives, inOrder, oneHot } from "./seats.mjs";

const CALLS = [null, "keep", "swap", "stop"];
const CALLS_UNIT = 4;

export const BY_SEAT = "lives";
export const atTable = (rules) => rules;

function checkCalls({ lives, calls, turn }, round) {
  for (const [index, seat] of round.entries()) {
    const call = calls[seat];
    const field = ["calls", seat];
    const waits = index >= round.indexOf(turn);
    if (!lives[seat]) refuse(field, "this seat has no lives, so it makes no call");
    if (waits && call) refuse(field, `must be null: seat ${turn} is to move, so it has not called yet`);
    if (!waits && !call) refuse(field, `is missing: this seat calls before seat ${turn}, who is to move`);
    if (call === "stop" && calls[round[index - 1]] !== "swap") {
      refuse(field, "a stop can only follow the previous player's swap");
    }
  }
}

/** Refuse cards that no deal could give. The seat is to move, so it has been in one exchange at most. */
function checkHeld({ seat, held, calls }, round, king) {
  const exchanged = round.filter(
    (player, index) => calls[round[index - 1]] === "swap" && calls[player] !== "stop",
  );
  const wanted = exchanged.includes(seat) ? 2 : 1;
  if (held.length !== wanted) {
    refuse("held", `after these calls the seat has held ${wanted} cards, not ${held.length}`);
  }
  const known = new Map([[seat, held[0]]]); // dealt ranks, by seat
  if (wanted === 2) {
    // A run of swaps hands on the card of whoever began it.
    known.set(
      round.slice(0, round.indexOf(seat)).findLast((player) => !exchanged.includes(player)),
      held[1],
    );
  }
  for (const player of round) {
    if (calls[player] === "stop") known.set(player, king);
    if (known.get(player) === king && exchanged.includes(player)) {
      refuse("held", "a King cannot be taken in a swap: its holder calls stop");
    }
  }
  const kings = [...known.values()].filter((rank) => rank === king).length;
  if (kings > 4) refuse("calls", `these calls and \`held\` need ${kings} Kings`);
  if (new Set([...exchanged, ...known.keys()]).size - kings > 4 * (king - 1)) {
    refuse("calls", "so many swaps cannot all go through without meeting a King");
  }
}

/** By seat, the rank shown at the showdown among `events`, and the call before it. */
function lastShowdown(events) {
  const ranks = [];
  const before = [];
  let calls = [];
  for (const { type, seat, call, card } of events) {
    if (type === "call") calls[seat] = call;
    if (type === "shuffle") calls = [];
    if (type === "showdown") {
      ranks[seat] = parseInt(card, 10);
      before[seat] = calls[seat];
    }
  }
  return { ranks, before };
}

export function read(view, rules) {
  const { seat, dealer, lives, held, calls } = view;
  const king = rules.ranks;
  const maxLives = DATA.rules.properties.lives.maximum;
  checkLives(view);
  if (Math.max(...lives) > maxLives) refuse("lives", `nobody in Stop has more than ${maxLives}`);
  if (!lives[dealer]) refuse("dealer", `seat ${dealer} has no lives, and cannot deal`);
  checkLength("calls", calls, lives.length);
  if (Math.max(...held) > king) {
    refuse("held", `ranks run from 1 to ${king}; for the French pack, set rules.ranks to 13`);
  }
  const round = inOrder(
    lives.map((left, player) => left || calls[player]),
    dealer + 1,
  );
  checkCalls(view, round);
  if (view.turn !== seat) refuse("turn", `seat ${seat} is not to move`);
  checkHeld(view, round, king);

  const made = round.map((player) => calls[player]).filter(Boolean);
  const tally = (call) => made.filter((said) => said === call).length / CALLS_UNIT;
  const card = held.at(-1);
  const gave = held.at(-2) ?? 0;
  const features = (events) => {
    const { ranks: shown, before } = lastShowdown(events);
    return {
      seats: inOrder(lives, seat),
      share: lives[seat] / sum(lives),
      head: {
        waiting: (round.length - made.length) / CALLS_UNIT,
        keeps: tally("keep"),
        swaps: tally("swap"),
        stops: tally("stop"),
        run: (made.length - 1 - made.findLastIndex((call) => call !== "swap")) / CALLS_UNIT,
        gave_less: gave > 0 && gave < card,
        card: oneHot(card),
        gave: oneHot(gave),
        showdown: shown[seat] > 0,
      },
      slot: {
        lives: (player) => lives[player] / LIVES_UNIT,
        dealer: (player) => player === dealer,
        call: (player) => oneHot(CALLS.indexOf(calls[player])),
        showed: (player) => oneHot(shown[player]),
        had_called: (player) => oneHot(CALLS.indexOf(before[player] ?? null)),
      },
    };
  };
  return { mask: [1, 1], moves: CALLS.slice(1, 3), highestRank: king, features };
}
