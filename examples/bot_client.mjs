// A front end in miniature: it deals one round of Stop itself, and asks a bot for every call.
//
//   trevite serve expert
//   node examples/bot_client.mjs http://127.0.0.1:8000
//
// It needs Node.js 18 or later, and no packages. Set TREVITE_TOKEN if the server has a token.

const server = process.argv[2] ?? "http://127.0.0.1:8000";
const KING = 10;
const PLAYERS = 4;

async function ask(route, question) {
  const headers = { "Content-Type": "application/json" };
  if (process.env.TREVITE_TOKEN) headers.Authorization = `Bearer ${process.env.TREVITE_TOKEN}`;
  const response = await fetch(server + route, { method: "POST", headers, body: JSON.stringify(question) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const deck = Array.from({ length: 40 }, (_, card) => (card % 10) + 1);
const draw = () => deck.splice(Math.floor(Math.random() * deck.length), 1)[0];

const dealer = PLAYERS - 1;
const lives = Array(PLAYERS).fill(3);
const calls = Array(PLAYERS).fill(null);
const held = lives.map(() => [draw()]); // by seat, the ranks held in this round, the current one last
const card = (seat) => held[seat].at(-1);

for (let seat = 0; seat < PLAYERS; seat++) {
  if (calls[seat] === "stop") {
    console.log(`seat ${seat}: stop`);
    continue;
  }
  // All that the bot needs: what this seat knows, in the game's own words.
  const { move } = await ask("/v1/move", { game: "stop", seat, dealer, lives, held: held[seat], calls });
  console.log(`seat ${seat}: ${move}`);
  calls[seat] = move;
  if (move === "keep") continue;
  if (seat === dealer) {
    const top = draw();
    if (top !== KING) held[seat].push(top);
  } else if (card(seat + 1) === KING) {
    calls[seat + 1] = "stop";
  } else {
    const given = card(seat);
    held[seat].push(card(seat + 1));
    held[seat + 1].push(given);
  }
}
console.log(`showdown: ${held.map((_, seat) => card(seat)).join(" ")}`);

// Manaccia goes by the clock: tell the card and the count, and slap after the delay.
const { slap, delay_ms } = await ask("/v1/react", { card: "3B", count: 3, players: PLAYERS });
console.log(slap ? `3B on three: a slap after ${delay_ms} ms` : "3B on three: no slap");
