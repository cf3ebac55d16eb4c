// Where the seats go: evenly round the felt, as large as will fit.

const SEAT = { width: 5.7, height: 7.8 }; // in em, as in the style sheet
const SAMPLES = 720;
const SMALLEST_EM = 3;
const SMALLEST_OWN = 14; // seat 0 stays readable at any table

/** The right half of a rounded outline, from the bottom to the top. Larger tables are squarer. */
function halfOutline(players, width, height, em) {
  const power = Math.min(2.4 + players / 6, 7);
  return Array.from({ length: SAMPLES + 1 }, (_, sample) => {
    const [x, y] = [Math.sin((Math.PI * sample) / SAMPLES), Math.cos((Math.PI * sample) / SAMPLES)];
    const reach = (x ** power + Math.abs(y) ** power) ** (-1 / power) / 2;
    return { x: reach * x * (width - SEAT.width * em), y: reach * y * (height - SEAT.height * em), em };
  });
}

/** The distance between two seats, where 1 is touching. */
function apart(one, other) {
  const em = (one.em + other.em) / 2;
  return Math.max(Math.abs(one.x - other.x) / SEAT.width, Math.abs(one.y - other.y) / SEAT.height) / em;
}

const mirror = (seat) => ({ ...seat, x: -seat.x });

/** Every seat, each `gap` from the last, or null if they do not fit. */
function walk(players, own, outline, gap) {
  const right = [];
  const wanted = Math.floor((players - 1) / 2);
  for (const point of outline) {
    if (right.length < wanted && apart(right.at(-1) ?? own, point) >= gap) right.push(point);
  }
  const seats = [own, ...right, ...(players % 2 ? [] : [outline.at(-1)]), ...right.map(mirror).reverse()];
  return right.length === wanted && apart(seats[wanted], seats[wanted + 1]) >= gap ? seats : null;
}

/** Each seat's centre, from the felt's centre, and its size. Seat 0 is at the bottom, seat 1 to its right. */
export function ring(players, width, height) {
  for (let em = Math.min(20, height / 28, width / 27); ; em *= 0.98) {
    const ownEm = Math.max(em, Math.min(SMALLEST_OWN, height / 36));
    const own = { x: 0, y: (height - SEAT.height * ownEm) / 2, em: ownEm };
    const outline = halfOutline(players, width, height, em);
    if (em > SMALLEST_EM && !walk(players, own, outline, 1)) continue;
    let [fits, fails] = [0, 16];
    while (fails - fits > 0.001) {
      const gap = (fits + fails) / 2;
      [fits, fails] = walk(players, own, outline, gap) ? [gap, fails] : [fits, gap];
    }
    return walk(players, own, outline, fits);
  }
}
