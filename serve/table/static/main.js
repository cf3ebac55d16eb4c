// Opens tables, one at a time, and hands each to a match or a rerun. The tab remembers its table.

import { download, get, leave, openTable } from "./api.js";
import { clearCoach, consult } from "./coach.js";
import { button, notePress, offer, setPaused, showHint, showNotice, showWarning, wireControls } from "./controls.js";
import { byId, element } from "./dom.js";
import { Felt } from "./felt.js";
import { Match } from "./match.js";
import { Rerun } from "./rerun.js";
import { buildSetup, keepSetup, readSetup, restoreSetup, showSetup } from "./setup.js";

const OUTDATED = 409;

const felt = new Felt();
let visit = JSON.parse(sessionStorage.getItem("table")); // the table's key, the request that dealt it, a replay's scene
let game = null; // the Match or Rerun on show
let running = new AbortController(); // aborts once that game must leave the page alone
let opening = null; // while a table is being opened, aborts when that is cancelled

const remember = () => sessionStorage.setItem("table", JSON.stringify(visit));

function stopGame() {
  running.abort();
  running = new AbortController();
  game = null;
}

const askForGame = (refusal) => showSetup(refusal, game?.inProgress);

const newGameButton = () => button("New game", "", () => askForGame());

/** The game cannot go on, and the page must not look as if it could. */
function breakOff(error) {
  if (error.name === "AbortError") return;
  stopGame();
  if (error.status === OUTDATED) return catchUp(error);
  byId("caption").textContent = "This game cannot go on.";
  showHint("");
  offer(newGameButton());
  askForGame(error);
}

/** Another tab has played on at this table. */
async function catchUp({ unplayed }) {
  await comeBack();
  const lostMove = unplayed ? ", so your move was not played" : "";
  showNotice(`This game has gone on in another tab${lostMove}. Here is where it stands.`);
}

/** The replay is kept as it comes: JSON.parse would round a seed above 2 ** 53. */
async function saveReplay(table) {
  const href = URL.createObjectURL(await download(`tables/${table.key}/replay`, running.signal));
  element("a", { href, download: `${table.game}-replay.json` }).click();
  URL.revokeObjectURL(href);
}

/** The buttons for a game that is over, and for its replay. The coach speaks as the game ends. */
function endings(table) {
  const { request } = visit;
  const isReplay = table.length !== null;
  const buttons = [];
  if (request) {
    buttons.push(button("Play again", "a", () => open("tables", request, request), { className: isReplay ? "" : "primary" }));
  }
  if (!isReplay) {
    const watch = (move) => open(`tables/${table.key}/watch`, {}, request, move?.at);
    buttons.push(button("Watch replay", "w", () => watch()));
    consult(table.key, running.signal, watch);
  }
  buttons.push(button("Save replay", "v", () => saveReplay(table).catch(breakOff)));
  return buttons;
}

function sit(table) {
  stopGame();
  remember();
  keepSetup(visit.request);
  byId("setup").close();
  byId("title").textContent = table.title;
  byId("rules").replaceChildren(...table.rules.map((text) => element("p", {}, text)));
  byId("log").replaceChildren();
  document.body.classList.toggle("rerun", table.length !== null);
  document.body.classList.toggle("real-time", table.real_time);
  offer();
  showHint("");
  showNotice(table.notice);
  showWarning("");
  clearCoach();
  setPaused(false);
  felt.seat(table);
  const Kind = table.length === null ? Match : Rerun;
  game = new Kind({ table, felt, visit, signal: running.signal, endings: () => endings(table), fail: breakOff });
  game.run().catch(breakOff);
}

/** The table in use is left only once the new one is open, and not at all if that is cancelled. */
async function open(path, data = {}, request = undefined, at = 0) {
  if (opening) return;
  opening = new AbortController();
  const { signal } = opening;
  byId("deal").disabled = true;
  try {
    const table = await openTable(path, data, signal);
    if (signal.aborted) return leave(table.key);
    endOpening();
    if (visit) leave(visit.key);
    visit = { key: table.key, request, at };
    notePress();
    sit(table);
  } catch (error) {
    if (signal.aborted) return;
    endOpening();
    askForGame(error);
  }
}

function endOpening() {
  opening = null;
  byId("deal").disabled = false;
}

/** By Cancel or Escape. It takes back a Deal that is still waiting for the server. */
function cancelSetup() {
  opening?.abort();
  endOpening();
  restoreSetup();
  byId("setup").close();
}

const comeBack = (otherwise = breakOff) => get(`tables/${visit.key}`, running.signal).then(sit, otherwise);

function start(menu) {
  buildSetup(menu);
  const begin = (error) => (menu.has_replay ? open("replays/given") : askForGame(error));
  if (visit) comeBack(begin);
  else begin();
}

wireControls();
addEventListener("pagehide", () => {
  remember();
  stopGame();
  if (visit) leave(visit.key);
});
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted || !visit) return;
  offer();
  comeBack();
});
byId("new").onclick = () => askForGame();
byId("cancel").onclick = cancelSetup;
byId("setup").oncancel = (event) => event.target === byId("setup") && cancelSetup(); // a file chooser's bubbles
byId("open-replay").onclick = () => byId("replay-file").click();
byId("replay-file").onchange = ({ target }) => {
  open("replays", target.files[0]);
  target.value = "";
};
byId("setup").onsubmit = (event) => {
  event.preventDefault();
  const request = readSetup();
  open("tables", request, request);
};
offer(newGameButton());
get("menu", running.signal).then(start, breakOff);
