// A card is a part of its pack's one picture. The style sheet picks the large or the small face, by its size.
import { element } from "./dom.js";

/** `deck` gives the faces and the King's rank. */
export const packOf = ({ faces, king }) => new URL(`api/packs/${faces}/${king}`, document.baseURI);

/** `code` is such as "10D", or anything else for a back. */
export function card(code, deck) {
  const rank = parseInt(code, 10) || 0;
  const made = element("div", { className: "card", role: "img", ariaLabel: rank ? code : "hidden card" });
  made.dataset.card = rank ? code : "back";
  made.style.cssText = `--pack: url(${packOf(deck)}); --rank: ${rank}; --suit: ${rank && "DCSB".indexOf(code.at(-1))}`;
  return made;
}
