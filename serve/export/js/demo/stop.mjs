export async function play(table) {
  const { ranks: king, ties } = table.rules;
  const lives = table.seats.map(() => table.rules.lives);
  for (
    let dealer = table.players - 1;
    lives.filter(Boolean).length > 1;
    [dealer] = table.after(dealer, lives)
  ) {
    const deck = table.deck(king);
    const round = table.after(dealer, lives);
    const cards = lives.map((left) => (left ? [deck.pop()] : [])); // held in this round, the current one last
    const calls = lives.map(() => null);
    const rank = (seat) => parseInt(cards[seat].at(-1));
    const exchange = (seat, got) => {
      table.note({ type: "exchange", seat, gave: cards[seat].at(-1), got }, seat);
      cards[seat].push(got);
    };
    const show = () => table.show((seat) => `${"♥".repeat(lives[seat]) || "out"} ${calls[seat] ?? ""}`);
    table.note({ type: "shuffle", dealer });
    for (const seat of round) table.note({ type: "deal", seat, card: cards[seat][0] }, seat);
    for (const [index, seat] of round.entries()) {
      show();
      if (calls[seat]) continue;
      await table.step();
      const held = cards[seat].map((card) => parseInt(card));
      calls[seat] = table.isYou(seat)
        ? await table.choose(`You hold ${held.toReversed().join(", in exchange for your ")}.`, [
            "keep",
            "swap",
          ])
        : table.ask("move", { seat, dealer, lives, held, calls }).move;
      table.note({ type: "call", seat, call: calls[seat] });
      const next = round[index + 1];
      const wanted = seat === dealer ? deck.pop() : cards[next].at(-1);
      const stopped = calls[seat] === "swap" && parseInt(wanted) === king;
      if (stopped) table.note({ type: seat === dealer ? "stock_king" : "stop", seat: next ?? seat, card: wanted });
      if (stopped && seat !== dealer) calls[next] = "stop";
      if (calls[seat] === "swap" && !stopped) {
        if (seat !== dealer) exchange(next, cards[seat].at(-1));
        exchange(seat, wanted);
      }
      show();
      await table.tell(`${table.name(seat)}: ${calls[seat]}${stopped ? ", stopped by a King" : ""}.`);
    }
    for (const seat of round) table.note({ type: "showdown", seat, card: cards[seat].at(-1) });
    const lowest = round.filter((seat) => rank(seat) === Math.min(...round.map(rank)));
    let losers = ties === "first_loses" ? lowest.slice(0, 1) : lowest;
    if (losers.length === lives.reduce((all, left) => all + left)) losers = []; // it would put everyone out
    for (const seat of losers) table.pay(lives, seat, null, 1);
    show();
    const shown = round.map((seat) => `${table.name(seat)} (${rank(seat)})`).join(", ");
    await table.tell(
      `Showdown: ${shown}. A life from: ${losers.map(table.name).join(", ") || "nobody"}.`,
      1800,
    );
  }
  return `The winner: ${table.name(lives.findIndex(Boolean))}.`;
}
