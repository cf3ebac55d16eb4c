// Where the seats go: evenly round the felt, as large as will fit.

const SEAT = { width: 5.7, height: 7.8 }; // in em, as in the style sheet
const SAMPLES = 720;
const MIN_EM = 3;
const MIN_FIRST_EM = 14; // seat 0 stays readable at any table

/** The right half of a rounded outline, from the bottom to the top. Larger tables are squarer. */
function halfOutline(players, width, height, em) {
  const power = Math.min(2.4 + players / 6, 7);
  return Array.from({ length: SAMPLES + 1 }, (_, sample) => {
    const x = Math.sin((Math.PI * sample) / SAMPLES);
    const y = Math.cos((Math.PI * sample) / SAMPLES);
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
function walk(players, first, outline, gap) {
  const right = [];
  const wanted = Math.floor((players - 1) / 2);
  for (const point of outline) {
    if (right.length < wanted && apart(right.at(-1) ?? first, point) >= gap) right.push(point);
  }
  const seats = [first, ...right, ...(players % 2 ? [] : [outline.at(-1)]), ...right.map(mirror).reverse()];
  return right.length === wanted && apart(seats[wanted], seats[wanted + 1]) >= gap ? seats : null;
}

/** Each seat's centre, from the felt's centre, and its size. Seat 0 is at the bottom, seat 1 to its right. */
export function ring(players, width, height) {
  for (let em = Math.min(20, height / 28, width / 27); ; em *= 0.98) {
    const firstEm = Math.max(em, Math.min(MIN_FIRST_EM, height / 36));
    const first = { x: 0, y: (height - SEAT.height * firstEm) / 2, em: firstEm };
    const outline = halfOutline(players, width, height, em);
    if (em > MIN_EM && !walk(players, first, outline, 1)) continue;
    // At the largest size that fits, bisect for the widest gap between the seats.
    let fits = 0;
    let fails = 16;
    while (fails - fits > 0.001) {
      const gap = (fits + fails) / 2;
      if (walk(players, first, outline, gap)) fits = gap;
      else fails = gap;
    }
    return walk(players, first, outline, fits);
  }
}
