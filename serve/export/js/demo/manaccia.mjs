// The rules of Manaccia, for the demo page.

const FIRST_SLAP_MS = 300;
const TICK_MS = 60;

const stepOf = (ms) => Math.max(0, Math.round((ms - FIRST_SLAP_MS) / TICK_MS));
const byLot = (seats) => seats[Math.floor(Math.random() * seats.length)];
const countCards = (count) => `${count} ${count === 1 ? "card" : "cards"}`;

/** The number that the turner says, under `spoken_count`. `known` is what every seat can see. */
async function say(table, known) {
  await table.step();
  const { turner: seat, count } = known;
  const numbers = Array.from({ length: table.rules.ranks }, (_, index) => `say ${index + 1}`);
  const due = count ? `the number after ${count}` : "the first number of a new pile";
  const said = table.isYou(seat)
    ? await table.choose(`Your card: say ${due}.`, numbers)
    : table.ask("move", { seat, ...known, glimpses: [] }).move;
  const number = numbers.indexOf(said) + 1;
  table.note({ type: "say", seat, number });
  await table.tell(`${table.name(seat)}: "${number}".`, 300);
  return number;
}

/** By seat, the milliseconds to each slap on an open card, or null. */
async function slaps(table, card, known) {
  const opened = performance.now();
  const { playing, count } = known;
  const delays = table.seats.map((seat) =>
    playing[seat] && !table.isYou(seat) ? table.ask("react", { card, seat, ...known }).delay_ms : null,
  );
  const you = table.seats.find(table.isYou);
  table.onSpace = () => {
    if (playing[you]) delays[you] ??= Math.round(performance.now() - opened);
  };
  table.offer(`Count ${count}: ${card}`, playing[you] ? ["Slap"] : [], table.onSpace);
  await table.wait(2 * FIRST_SLAP_MS + TICK_MS * table.rules.ticks);
  table.offer("");
  return [...delays];
}

/** Plays a card's window. Returns the `hands` that came in time, and the pile's `taker`, if there is one. */
async function settle(table, match, delays, playing) {
  const { ticks, false_slap_penalty } = table.rules;
  const steps = delays.map((ms) => (ms === null ? ticks : stepOf(ms)));
  const order = table.seats.filter((seat) => playing[seat]).sort((one, other) => steps[one] - steps[other]);
  // On a match it closes when one hand is left, and on any other card at the first slap that costs.
  let lastStep = ticks - 1;
  if (match) lastStep = Math.min(lastStep, steps[order.at(-2)]);
  else if (false_slap_penalty) lastStep = Math.min(lastStep, steps[order[0]]);
  await table.step(lastStep + 1);
  const hands = order.filter((seat) => steps[seat] <= lastStep);
  if (!match) return { hands, taker: false_slap_penalty ? byLot(hands) : undefined };
  const late = order.filter((seat) => steps[seat] > lastStep);
  return { hands, taker: byLot(late.length ? late : hands.filter((seat) => steps[seat] === lastStep)) };
}

/** Plays one game, and returns its result in words. */
export async function play(table) {
  const { decks, ranks, spoken_count, stay_in } = table.rules;
  const deck = table.deck(ranks, decks);
  const share = Math.floor(deck.length / table.players);
  const stacks = table.seats.map(() => deck.splice(0, share));
  const playing = table.seats.map(() => true);
  const pile = [];

  const sizes = () => stacks.map((stack) => stack.length);
  const show = () => table.show((seat) => (playing[seat] ? countCards(stacks[seat].length) : "safe"));
  const count = () => pile.length && ((pile.length - 1) % ranks) + 1;
  const known = (turner) => ({ count: count(), stacks: sizes(), pile: pile.length, playing, turner });
  const leaveIfSafe = (seat) => {
    if (playing[seat] && !stacks[seat].length) table.note({ type: "out", seat });
    playing[seat] = stacks[seat].length > 0;
  };

  table.explainKeys("Press Space to slap, or use the button.");
  table.note({ type: "shuffle", dealer: table.players - 1 });
  show();
  let turner = 0;
  while (playing.filter(Boolean).length > 1) {
    const said = spoken_count && (await say(table, known(turner)));
    const card = stacks[turner].shift();
    pile.push(card);
    const match = parseInt(card) === count();
    const isWrongNumber = spoken_count && said !== count();
    table.note({ type: "turn", seat: turner, count: count() });
    show();

    const delays = isWrongNumber ? [] : await slaps(table, card, known(turner));
    const { hands, taker } = isWrongNumber ? { hands: [], taker: turner } : await settle(table, match, delays, playing);
    table.note({ type: "card", seat: turner, card, match });
    for (const seat of hands) table.note({ type: "slap", seat, step: stepOf(delays[seat]) });
    if (taker === undefined) {
      if (!sizes().some(Boolean)) {
        return `Nobody has a card left, so the last to turn one loses. The loser: ${table.name(turner)}.`;
      }
      if (!stay_in) leaveIfSafe(turner);
      show();
      [turner] = table.after(turner, sizes());
      continue;
    }

    const reason = isWrongNumber ? "wrong_number" : match ? "slowest" : "false_slap";
    const times = delays.flatMap((ms, seat) => (ms === null ? [] : [`${table.name(seat)} (${ms} ms)`]));
    const taken = `The pile of ${pile.length} goes to: ${table.name(taker)} (${reason.replace("_", " ")}).`;
    const text = `${card} on ${count()}. ${times.join(", ") || "No slap"}. ${taken}`;
    table.note({ type: "take", seat: taker, cards: pile.length, reason });
    stacks[taker].push(...pile.splice(0));
    table.seats.forEach(leaveIfSafe);
    show();
    turner = reason === "slowest" ? taker : table.after(taker, playing)[0];
    await table.tell(text, 1800);
  }
  return `The loser: ${table.name(playing.indexOf(true))}.`;
}
