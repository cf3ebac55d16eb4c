// A card as SVG. Each has a full face and a plain one; the style sheet picks by the card's size.

import { COURTS, SUITS } from "./art.js";
import { box } from "./dom.js";

const pairs = (...rows) => rows.flatMap((y) => [[20, y], [40, y]]);
const column = (...rows) => rows.map((y) => [30, y]);
// By rank: the scale of a pip, and where each lies.
const PIPS = {
  1: [2.1, column(48)],
  2: [1.3, column(32, 63)],
  3: [1.1, [[30, 32], ...pairs(60)]],
  4: [1, pairs(33, 61)],
  5: [0.9, [...pairs(30, 64), ...column(47)]],
  6: [0.88, pairs(28, 47, 66)],
  7: [0.74, [...pairs(27, 52, 68), ...column(39)]],
  8: [0.7, pairs(26, 40, 54, 68)],
  9: [0.62, [...pairs(26, 40, 54, 68), ...column(47)]],
  10: [0.62, [...pairs(26, 40, 54, 68), ...column(33, 61)]],
};
const BACK = `<rect x="4" y="4" width="52" height="84" rx="3" fill="#8c2331"/>
  <g fill="none" stroke="#e9c46f"><rect x="7.5" y="7.5" width="45" height="77" rx="2" stroke-width=".8"/>
  <path d="M30 13 49 46 30 79 11 46zM30 22 44 46 30 70 16 46z" stroke-width=".7"/></g>
  <g fill="#e9c46f"><circle cx="30" cy="41" r="3.6"/><circle cx="25.5" cy="49" r="3.6"/><circle cx="34.5" cy="49" r="3.6"/></g>`;

function front(code, { faces, king }) {
  const rank = parseInt(code, 10);
  const suit = SUITS[faces][code.at(-1)];
  const pip = (x, y, scale) => `<g transform="translate(${x} ${y}) scale(${scale})">${suit.art}</g>`;
  const court = rank - (king - 2);
  const letters = { 1: "A", [king - 2]: "J", [king - 1]: "Q", [king]: "K" };
  const index = (faces === "french" && letters[rank]) || rank;
  const corner = `<text x="5" y="15" font-size="14">${index}</text>`;
  const picture =
    court >= 0
      ? COURTS[faces][court] + pip(48, 13, 0.8)
      : PIPS[rank][1].map(([x, y]) => pip(x, y, PIPS[rank][0])).join("") +
        `<g transform="rotate(180 30 46)">${rank === 6 ? "" : corner}</g>`; // upside down, a 6 reads as 9
  return `<g fill="${suit.colour}" color="${suit.colour}"><g class="full">${picture}${corner}</g>
    <g class="plain"><text x="30" y="41" font-size="42" text-anchor="middle">${index}</text>${pip(30, 67, 1.8)}</g></g>`;
}

/** `code` is such as "10D", or anything else for a back. `deck` gives the faces and the King's rank. */
export function card(code, deck) {
  const made = box("card");
  const hidden = !parseInt(code, 10);
  made.dataset.card = hidden ? "back" : code;
  made.innerHTML = `<svg viewBox="0 0 60 92" role="img" aria-label="${hidden ? "hidden card" : code}">
    <rect width="60" height="92" rx="5" fill="#fffaf0"/>${hidden ? BACK : front(code, deck)}</svg>`;
  return made;
}
