// How each game's events lead from one view to the next, as in the `tracker.py` of its folder.

import { rankOf } from "./seats.mjs";

const has = (events, type, seat) => events.some((event) => event.type === type && (seat ?? event.seat) === event.seat);

function followLives(standing, { type, dealer, seat, to, amount }) {
  if (type === "shuffle") standing.dealer = dealer;
  if (type === "lives") standing.lives[seat] -= amount;
  if (type === "lives" && to !== null) standing.lives[to] += amount;
  return type !== "shuffle" || !standing.open;
}

export const TRACKERS = {
  stop: {
    standing: ({ lives, held, calls, seat, dealer }) =>
      structuredClone({ lives, held, calls, seat, dealer, open: calls.filter(Boolean).length }),
    follow(standing, event) {
      const { type, seat, call, card, got } = event;
      standing.open += (type === "call" || type === "stop") - (type === "showdown");
      if (type === "shuffle") Object.assign(standing, { held: [], calls: standing.calls.map(() => null) });
      if (type === "deal" || type === "exchange") standing.held.push(rankOf(got ?? card));
      if (type === "call" || type === "stop") standing.calls[seat] = call ?? "stop";
      if (type === "showdown") return seat !== standing.seat || standing.held.at(-1) === rankOf(card);
      return followLives(standing, event);
    },
    hasMoved: ({ seat, lives }, events) =>
      events.length ? has(events, "call", seat) : lives[seat] < Math.max(...lives),
  },
  giardino_fiorito: {
    standing: ({ lives, turned, dealer, flower }) => ({
      lives: [...lives],
      turned: turned.map((card) => card.toUpperCase()),
      dealer,
      flower,
      open: 0,
    }),
    follow(standing, event) {
      standing.open += (event.type === "bet") - (event.type === "card");
      if (event.type === "shuffle") standing.turned = [];
      if (event.type === "flower") standing.flower = event.flower;
      if (event.type === "card") standing.turned.push(event.card);
      return followLives(standing, event);
    },
    hasMoved: ({ seat, lives, turned, flower }, events) =>
      events.length ? has(events, "bet", seat) : flower !== "margherite" || turned.length >= lives.length,
  },
  manaccia: {
    standing: ({ stacks, pile, glimpses }) => ({ stacks: [...stacks], pile, open: glimpses.length ? 1 : 0 }),
    follow(standing, { type, seat, cards }) {
      standing.open += (type === "turn") - (type === "card");
      if (type === "turn" || type === "take") standing.stacks[seat] += cards ?? -1;
      if (type === "turn") standing.pile += 1;
      if (type === "take" || type === "shuffle") standing.pile = 0;
      return standing.open === 0 || standing.open === 1;
    },
    hasMoved: ({ stacks, pile, glimpses, rules }, events) =>
      glimpses.length > 1 ||
      pile > 1 ||
      (!rules.spoken_count && (Math.max(...stacks) - Math.min(...stacks) > 1 || has(events, "card"))),
  },
};
