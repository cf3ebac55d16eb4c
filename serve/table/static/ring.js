// Where the seats go: evenly round the felt, as large as will fit.

const SEAT = { width: 6.2, height: 7.6 }; // in em, as in the style sheet
const SAMPLES = 1440;
const SMALLEST_OWN = 13; // pixels an em: seat 0 stays readable at any table

/** Points on a rounded outline from the bottom centre, each with its distance along in seats. */
function outline(width, height, em, squareness) {
  const [across, down] = [SEAT.width * em, SEAT.height * em];
  const points = [];
  for (let sample = 0; sample <= SAMPLES; sample++) {
    const angle = (2 * Math.PI * sample) / SAMPLES;
    // By the true angle, the samples stay dense along the straight sides.
    const reach = (Math.abs(Math.sin(angle)) ** squareness + Math.abs(Math.cos(angle)) ** squareness) ** (-1 / squareness);
    const x = (reach * Math.sin(angle) * (width - across)) / 2;
    const y = (reach * Math.cos(angle) * (height - down)) / 2;
    const last = points.at(-1) ?? { x, y, along: 0 };
    points.push({ x, y, along: last.along + Math.hypot((x - last.x) / across, (y - last.y) / down) });
  }
  return points;
}

function place(players, width, height, em) {
  const own = Math.max(em, Math.min(SMALLEST_OWN, height / 36));
  const points = outline(width, height, em, Math.min(2.4 + players / 8, 6));
  const extra = own / em - 1;
  const gap = (points.at(-1).along - extra) / players;
  return Array.from({ length: players }, (_, seat) => {
    if (!seat) return { x: 0, y: (height - SEAT.height * own) / 2, em: own };
    const { x, y } = points.find((point) => point.along >= extra / 2 + seat * gap);
    return { x, y, em };
  });
}

function overlap(one, other) {
  const em = (one.em + other.em) / 2;
  return Math.abs(one.x - other.x) < SEAT.width * em && Math.abs(one.y - other.y) < SEAT.height * em;
}

/** Each seat's centre, from the felt's centre, and its size. Seat 0 is at the bottom, seat 1 to its right. */
export function ring(players, width, height) {
  for (let em = Math.min(20, height / 28, width / 27); ; em *= 0.97) {
    const seats = place(players, width, height, em);
    if (em < 3 || !seats.some((seat, number) => overlap(seat, seats[(number + 1) % players]))) return seats;
  }
}
