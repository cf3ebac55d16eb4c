// What the games share: the order of play, lives, cards, and the packing of named features.

import { checkSeat, refuse, sum } from "./checks.mjs";
import { DATA } from "./data.mjs";

export const PACK = 40;
export const LIVES_UNIT = 3;

export const rankOf = (card) => (typeof card === "string" ? parseInt(card, 10) : card);

/** The seats that are `playing`, in playing order, from `first` on. */
export function inOrder(playing, first) {
  const seats = [];
  for (let step = 0; step < playing.length; step++) {
    const seat = (first + step) % playing.length;
    if (playing[seat]) seats.push(seat);
  }
  return seats;
}

export function checkLives({ lives, dealer, turn }) {
  checkSeat("dealer", dealer, lives.length);
  const most = DATA.view.properties.lives.items.maximum;
  if (sum(lives) > most) refuse("lives", `a table holds at most ${most} lives, not ${sum(lives)}`);
  if (lives.filter(Boolean).length < 2) refuse("lives", "at least 2 must have lives, or the game is over");
  if (!lives[turn]) refuse("lives", `seat ${turn} is to move, and has no lives`);
}

/** As a feature: 1 at the position `number`, counted from 1, and zeros for 0 or null. */
export const oneHot = (number) => ({ number });

function write(observation, at, value) {
  if (Array.isArray(value)) observation.set(value, at);
  else if (typeof value !== "object") observation[at] = value;
  else if (value.number) observation[at + value.number - 1] = 1;
}

/** An observation from features by name. `share` is the seat's part of all the lives or cards. */
export function observe({ seats, share, head, slot }, layout, slots) {
  const shared = { players: seats.length / 10, fair_share: 1 / seats.length, standing: share * seats.length };
  const observation = new Float32Array(layout.head_size + slots * layout.slot_size);
  for (const [name, offset] of layout.head) write(observation, offset, head[name] ?? shared[name]);
  for (let index = 0; index < Math.min(slots, seats.length); index++) {
    const at = layout.head_size + index * layout.slot_size;
    for (const [name, offset] of layout.slot)
      write(observation, at + offset, slot[name](seats[index], index));
  }
  return observation;
}
