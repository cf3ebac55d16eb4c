// Draws a scene on the felt.

import { card } from "./cards.js";
import { box, byId, element } from "./dom.js";
import { ring } from "./ring.js";

const MAX_COINS = 4; // more are shown as a number
const MAX_POT_COINS = 21;
const MAX_FLIGHT_MS = 550;
const MIN_FLIGHT_MS = 40;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

const coins = (count) => Array.from({ length: count }, () => box("coin"));
const hand = () => element("img", { src: "static/hand.svg", alt: "" });
const caption = (text) => element("figcaption", {}, text);

/** Refill `parent` only if what it shows has changed, so that nothing else flickers. */
function fill(parent, shows, children) {
  const key = JSON.stringify(shows);
  if (parent.shows !== key) parent.replaceChildren(...children());
  parent.shows = key;
}

function heap(count) {
  return coins(Math.min(count, MAX_POT_COINS)).map((coin, number) => {
    const turn = number * 2.4; // a sunflower's spiral
    const reach = 0.4 * Math.sqrt(number);
    coin.style.translate = `${reach * Math.cos(turn)}em ${reach * Math.sin(turn)}em`;
    return coin;
  });
}

export class Felt {
  constructor() {
    new ResizeObserver(() => this.arrange()).observe(byId("felt"));
  }

  /** Seat the players of a newly opened table. */
  seat(table) {
    this.table = table;
    this.seats = table.names.map((name, number) => {
      const parts = { hold: box("hold"), purse: box("purse"), says: box("says") };
      const button = element("div", { className: "dealer", title: "Dealer" }, "D");
      const root = box("seat", parts.hold, box("plate", box("name", name), parts.purse), button, parts.says);
      root.classList.toggle("own", number === table.person);
      root.style.setProperty("--hue", (40 + number * 137) % 360);
      return { root, name, ...parts };
    });
    this.showHand(null);
    byId("seats").replaceChildren(...this.seats.map((seat) => seat.root));
    for (const id of ["stock", "pile", "pot", "spreads"]) byId(id).shows = null;
    byId("felt").dataset.game = table.game;
    this.arrange();
  }

  arrange() {
    if (!this.table) return;
    byId("air").replaceChildren(); // hands lie where the pile was
    const felt = byId("felt");
    const { clientWidth: width, clientHeight: height } = felt;
    const centres = ring(this.seats.length, width, height);
    centres.forEach(({ x, y, em }, onward) => {
      const number = (onward + (this.table.person ?? 0)) % centres.length;
      const left = width / 2 + (this.table.clockwise ? -x : x);
      Object.assign(this.seats[number].root.style, { left: `${left}px`, top: `${height / 2 + y}px`, fontSize: `${em}px` });
    });
    const { em } = centres.at(-1);
    felt.style.setProperty("--seat", `${em}px`);
    felt.style.fontSize = `${Math.max(8, Math.min(22, (width - 11.4 * em) / 19, (height - 15.2 * em) / 14.5))}px`;
    felt.classList.toggle("crowded", this.seats.length > 12);
  }

  draw(scene, ms = 0) {
    scene.places.forEach((place, number) => this.drawSeat(place, this.seats[number], scene.unit));
    this.drawMiddle(scene.middle);
    this.drawSpreads(scene.spreads);
    byId("caption").textContent = scene.text;
    byId("air").replaceChildren();
    const duration = Math.min(0.7 * ms, MAX_FLIGHT_MS);
    if (duration < MIN_FLIGHT_MS || reducedMotion.matches) return;
    scene.flights.forEach((flight, order) => this.fly(flight, duration, order / scene.flights.length));
  }

  drawSeat({ holding, playing, ...place }, { root, name, hold, purse, says }, unit) {
    const lives = unit === "lives" ? holding : null;
    const stack = unit === "lives" ? null : holding;
    const held = place.card ?? (stack ? "back" : null);
    fill(hold, held, () => [held ? card(held, this.table) : box("medal", name[0])]);
    fill(purse, [holding, playing], () => {
      if (lives === null) return [playing ? `${stack ?? ""}` : "safe"];
      if (!lives) return [playing ? "dead" : "out"];
      return lives > MAX_COINS ? [...coins(1), `${lives}`] : coins(lives);
    });
    purse.title = holding === null ? "" : `${holding} ${unit}`;
    says.textContent = place.note;
    root.dataset.tone = place.tone;
    hold.classList.toggle("deep", stack > 1);
    root.classList.toggle("gone", !playing || lives === 0);
    root.classList.toggle("deals", place.dealer);
    root.classList.toggle("active", place.to_move);
  }

  drawMiddle({ heading, note, pot, stock, pile, card: open }) {
    byId("heading").textContent = heading;
    byId("note").textContent = note;
    const slot = (code, depth) => box(depth > 1 ? "slot deep" : "slot", ...(code ? [card(code, this.table)] : []));
    fill(byId("stock"), stock, () => (stock === null ? [] : [slot(stock && "back", stock), caption(`Stock ${stock}`)]));
    fill(byId("pile"), [open, pile], () =>
      !open && pile === null && stock === null ? [] : [slot(open, pile), caption(pile === null ? "" : `Pile ${pile}`)],
    );
    fill(byId("pot"), pot, () => (pot === null ? [] : [box("dish", ...heap(pot)), caption(`Pot ${pot}`)]));
  }

  drawSpreads(spreads) {
    const figure = ({ label, cards, large }) =>
      element("figure", {}, box(large ? "row large" : "row", ...cards.map(({ name }) => card(name, this.table))), caption(label));
    fill(byId("spreads"), spreads, () => spreads.filter(({ cards }) => cards.length).map(figure));
  }

  /** The person's hand, with its time, stays by the pile whatever scenes follow. Null takes it away. */
  showHand(time) {
    byId("own-hand").hidden = time === null;
    byId("own-hand").replaceChildren(hand(), element("b", {}, time ?? ""));
  }

  /** Of a seat's number, or of the stock, the pile or the pot, as a CSS translation within the felt. */
  centre(spot) {
    const target = typeof spot === "number" ? this.seats[spot].hold : (byId(spot).firstChild ?? byId("middle"));
    const { x, y, width, height } = target.getBoundingClientRect();
    const felt = byId("felt").getBoundingClientRect();
    return `${x + width / 2 - felt.x}px ${y + height / 2 - felt.y}px`;
  }

  /** `lag` is from 0 to 1: the flights of a scene leave one after another. */
  fly({ what, start, end }, duration, lag) {
    const thing = what === "card" ? card("back", this.table) : box(what);
    const stays = what === "hand";
    if (stays) thing.appendChild(hand()).style.rotate = `${start * 47}deg`;
    byId("air").append(thing);
    const path = [start, end].map((spot) => ({ translate: this.centre(spot), opacity: 1 }));
    const timing = { duration: 0.8 * duration, delay: 0.4 * lag * duration, easing: "ease-in-out" };
    thing.animate(path, { ...timing, fill: stays ? "forwards" : "none" });
  }
}
