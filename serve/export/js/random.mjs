// Random numbers. With a seed they are those of NumPy's `default_rng`, so that Python makes the same move.

const SPREAD = 16;
const WORD = 32n;
const PCG_MULTIPLIER = 0x2360ed051fc65da44385df649fccf645n;

/** O'Neill's seed sequence: four well-mixed 64-bit words from a seed of up to 64 bits. */
function seedWords(seed) {
  const hasher = (key, multiplier) => (word) => {
    const product = Math.imul(word ^ key, (key = Math.imul(key, multiplier)));
    return product ^ (product >>> SPREAD);
  };
  const hashIn = hasher(0x43b0d7e5, 0x931e8875);
  const hashOut = hasher(0x8b51f9dd, 0x58f38ded);
  const pool = [Number(BigInt.asUintN(32, seed)), Number(seed >> WORD), 0, 0].map(hashIn);
  for (const from of pool.keys()) {
    for (const to of pool.keys()) {
      if (from === to) continue;
      const mixed = Math.imul(0xca01f9dd, pool[to]) - Math.imul(0x4973f715, hashIn(pool[from]));
      pool[to] = mixed ^ (mixed >>> SPREAD);
    }
  }
  const halves = [...pool, ...pool].map((word) => BigInt(hashOut(word) >>> 0));
  return [0, 2, 4, 6].map((low) => halves[low] | (halves[low + 1] << WORD));
}

/** PCG64 (O'Neill, 2014): a function that gives the next 64 bits. */
function pcg(seed) {
  const [first, second, third, fourth] = seedWords(seed);
  const increment = (((third << 64n) | fourth) << 1n) | 1n;
  const advanced = (state) => BigInt.asUintN(128, state * PCG_MULTIPLIER + increment);
  let state = advanced(increment + ((first << 64n) | second));
  return () => {
    state = advanced(state);
    const folded = BigInt.asUintN(64, state ^ (state >> 64n));
    const turn = state >> 122n;
    return BigInt.asUintN(64, (folded >> turn) | (folded << (64n - turn)));
  };
}

// The ziggurat of Marsaglia and Tsang (2000): 256 layers of equal area under the bell curve.
const TAIL = 3.6541528853610088;
const LAYER_AREA = 0.004928673233974658;
const bell = (x) => Math.exp(-0.5 * x * x);
const EDGES = [TAIL];
while (EDGES.length < 255) EDGES.unshift(Math.sqrt(-2 * Math.log(LAYER_AREA / EDGES[0] + bell(EDGES[0]))));
EDGES.unshift(0);

class Seeded {
  constructor(seed) {
    this.bits = pcg(BigInt(seed));
  }

  uniform() {
    return Number(this.bits() >> 11n) * 2 ** -53;
  }

  seed() {
    return this.bits() >> 2n;
  }

  normal() {
    for (;;) {
      const bits = this.bits();
      const layer = Number(bits & 255n);
      const width = layer ? EDGES[layer] : LAYER_AREA / bell(TAIL);
      const x = Number(BigInt.asUintN(52, bits >> 9n)) * 2 ** -52 * width;
      const signed = bits & 256n ? -x : x;
      if (x < EDGES.at(layer - 1)) return signed;
      if (!layer) return bits & (1n << 17n) ? -this.#tail() : this.#tail();
      const top = bell(EDGES[layer - 1]);
      const bottom = bell(width);
      if (bottom + (top - bottom) * this.uniform() < bell(x)) return signed;
    }
  }

  #tail() {
    for (;;) {
      const beyond = -Math.log1p(-this.uniform()) / TAIL;
      const height = -Math.log1p(-this.uniform());
      if (2 * height > beyond * beyond) return TAIL + beyond;
    }
  }
}

const UNSEEDED = {
  uniform: () => Math.random(),
  seed: () => null,
  normal: () => Math.sqrt(-2 * Math.log1p(-Math.random())) * Math.cos(2 * Math.PI * Math.random()),
};

/** Gives `uniform()`, `normal()` and a `seed()` for another generator. With a null seed they are unseeded. */
export const generatorOf = (seed) => (seed === null ? UNSEEDED : new Seeded(seed));
