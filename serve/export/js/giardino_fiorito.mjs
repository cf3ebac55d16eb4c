// Giardino fiorito: the checks of a view, and the features that it gives.

import { checkLength, refuse, sum } from "./checks.mjs";
import { LIVES_UNIT, PACK, checkLives, inOrder, rankOf } from "./seats.mjs";

const SIDE_CARDS = 19;
const POT_CARDS = 2;
const SET_ASIDE = 5;
const MAX_STAKE = 3;
const EDGE_UNIT = 0.25;
const POT = 2; // the "side" of the two cards that nobody can name

// For each flower: the names of side 0 and side 1, and the test of a card for side 1.
export const FLOWERS = {
  margherite: { sides: ["sotto", "sopra"], isOnSecond: (rank) => rank > 5 },
  rose: { sides: ["dispari", "pari"], isOnSecond: (rank) => rank % 2 === 0 },
  girasoli: { sides: ["spastoni", "copporo"], isOnSecond: (_, suit) => suit === "C" || suit === "D" },
  begonie: { sides: ["cinque con l'asso", "cinque col re"], isOnSecond: (rank) => [4, 5, 6, 9, 10].includes(rank) },
};

export const BY_SEAT = "lives";
export const atTable = (rules) => rules;

export function sideOf(card, flower) {
  return card === "1B" || card === "10D" ? POT : Number(FLOWERS[flower].isOnSecond(rankOf(card), card.at(-1)));
}

function checkTurned(turned) {
  for (const [index, card] of turned.entries()) {
    if (rankOf(card) > 10) refuse("turned", `${card} is not in this game's deck`);
    if (turned.indexOf(card) < index) refuse("turned", `${card} appears twice, and the deck has 1`);
  }
  if (turned.length >= PACK - SET_ASIDE) {
    refuse("turned", `the deck is shuffled after ${PACK - SET_ASIDE} cards, so a bettor has seen fewer`);
  }
}

/** Among `events`: the cards turned since the last shuffle by side, whether there was one, and the stakes. */
function lastBets(events) {
  let seen = [0, 0, 0];
  let shuffled = false;
  const stakes = [];
  for (const { type, seat, side, stake } of events) {
    if (type === "card") seen[side ?? POT]++;
    if (type === "bet") stakes[seat] = stake;
    if (type === "shuffle") {
      seen = [0, 0, 0];
      shuffled = true;
    }
  }
  return { seen, shuffled, stakes };
}

export function read(view) {
  const { seat, dealer, lives, flower } = view;
  const turned = view.turned.map((card) => card.toUpperCase());
  checkLives(view);
  checkTurned(turned);
  if (view.yet_to_bet) checkLength("yet_to_bet", view.yet_to_bet, lives.length);
  if (view.turn !== seat) refuse("turn", `seat ${seat} is not to move`);

  const seats = inOrder(lives, seat);
  const ownLives = lives[seat];
  const opponentLives = lives[seats[1]];
  const features = (events) => {
    const unseen = [SIDE_CARDS, SIDE_CARDS, POT_CARDS];
    for (const card of turned) unseen[sideOf(card, flower)]--;
    const [first, second, pot] = unseen;
    const left = sum(unseen);
    const [nextDealer] = inOrder(lives, dealer + 1);
    const { seen, shuffled, stakes } = lastBets(events);
    return {
      seats,
      share: ownLives / sum(lives),
      head: {
        unseen: [first / SIDE_CARDS, second / SIDE_CARDS],
        unseen_pot: pot / POT_CARDS,
        lead: [first > second, second > first],
        edge: (Math.abs(first - second) - pot) / (left * EDGE_UNIT),
        pot_risk: pot / (left * EDGE_UNIT),
        own_lives: [2, 3, 4, 5].map((least) => ownLives >= least),
        opponent_lives: [2, 3, 4, 5].map((least) => opponentLives >= least),
        turned: seen,
        shuffled,
        deals: seat === dealer,
      },
      slot: {
        lives: (player) => lives[player] / LIVES_UNIT,
        next_dealer: (player) => player === nextDealer,
        last_card: (_, index) => index === (left - SET_ASIDE - 1) % seats.length,
        staked: (player) => (stakes[player] ?? 0) / MAX_STAKE,
      },
    };
  };
  const mask = [];
  const moves = [];
  for (const side of FLOWERS[flower].sides) {
    for (let stake = 1; stake <= MAX_STAKE; stake++) {
      mask.push(Number(stake <= Math.min(ownLives, opponentLives)));
      moves.push(`${side} ${stake}`);
    }
  }
  return { mask, moves, highestRank: 10, features };
}
