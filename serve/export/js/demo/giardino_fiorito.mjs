const TURNED = 35; // cards from each deck

// Each flower's two sides, what side 0 holds, and whether a card is on it.
const FLOWERS = [
  ["margherite", ["sotto", "sopra"], "1 to 5", (rank) => rank <= 5],
  ["rose", ["dispari", "pari"], "the odd ranks", (rank) => rank % 2],
  ["girasoli", ["spastoni", "copporo"], "the suits S and B", (_, suit) => "SB".includes(suit)],
  [
    "begonie",
    ["cinque con l'asso", "cinque col re"],
    "1, 2, 3, 7 and 8",
    (rank) => [1, 2, 3, 7, 8].includes(rank),
  ],
];

export async function play(table) {
  const lives = table.seats.map(() => table.rules.lives);
  const goesOn = () => lives.filter(Boolean).length > 1;
  const show = () => table.show((seat) => "♥".repeat(lives[seat]) || "out");
  for (let dealer = table.players - 1, round = 0; goesOn(); [dealer] = table.after(dealer, lives), round++) {
    const [flower, sides, meaning, isOnFirst] = FLOWERS[round % FLOWERS.length];
    let deck = [];
    let turned = [];
    let bettors = [];
    table.note({ type: "flower", flower });
    for (let [seat] = table.after(dealer, lives); goesOn(); [seat] = table.after(seat, lives)) {
      // At a table of more than 35, a flower goes on until everyone has bet.
      if (bettors.length >= TURNED && lives.every((left, player) => !left || bettors.includes(player))) break;
      if (bettors.length % TURNED === 0) {
        deck = table.deck();
        turned = [];
        table.note({ type: "shuffle", dealer });
        show();
        await table.tell(`A new deck, for ${flower}.`);
      }
      await table.step();
      bettors.push(seat);
      const [opponent] = table.after(seat, lives);
      const stakes = [1, 2, 3].slice(0, Math.min(lives[seat], lives[opponent]));
      const bets = sides.flatMap((side) => stakes.map((stake) => `${side} ${stake}`));
      const bet = table.isYou(seat)
        ? await table.choose(
            `Your bet: ${sides[0]} is ${meaning}, and ${sides[1]} the rest. Turned: ${turned.join(" ") || "none"}.`,
            bets,
          )
        : table.ask("move", { seat, dealer, lives, flower, turned }).move;
      const side = sides.indexOf(bet.slice(0, -2));
      const stake = Number(bet.at(-1));
      const card = deck.pop();
      const came = card === "1B" || card === "10D" ? null : Number(!isOnFirst(parseInt(card), card.at(-1)));
      turned.push(card);
      table.note({ type: "bet", seat, side, stake });
      table.note({ type: "card", seat, card, side: came });
      if (came === side) table.pay(lives, opponent, seat, stake);
      else table.pay(lives, seat, came === null ? null : opponent, stake);
      show();
      await table.tell(`${table.name(seat)}: ${bet}. ${card} ${came === side ? "wins" : "loses"} it.`);
    }
  }
  return `The winner: ${table.name(lives.findIndex(Boolean))}.`;
}
