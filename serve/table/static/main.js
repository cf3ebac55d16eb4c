// Opens tables, one at a time, and hands each to a match or a rerun.

import { close, get, post } from "./api.js";
import { offer, setPaused, showHint, wireControls } from "./controls.js";
import { byId } from "./dom.js";
import { Felt } from "./felt.js";
import { Match } from "./match.js";
import { Rerun } from "./rerun.js";
import { buildSetup, readSetup, showSetup } from "./setup.js";

const felt = new Felt();
let current = null;

function fail(error) {
  if (error.name !== "AbortError") showSetup(error.message);
}

function leave() {
  if (!current) return;
  current.stop.abort();
  close(current.key);
  current = null;
}

function sit(table) {
  leave();
  current = { key: table.key, stop: new AbortController() };
  byId("setup").close();
  byId("title").textContent = table.title;
  byId("rules").textContent = table.how_to_play;
  byId("log").replaceChildren();
  offer();
  showHint("");
  setPaused(false);
  felt.seat(table);
  const { signal } = current.stop;
  return (table.person === null ? new Rerun(table, felt, signal, fail) : new Match(table, felt, signal, watch)).run();
}

function open(path, data) {
  byId("deal").disabled = true;
  post(path, data)
    .finally(() => (byId("deal").disabled = false))
    .then(sit)
    .catch(fail);
}

function watch(file) {
  open("replays", file);
}

wireControls();
addEventListener("pagehide", leave);
byId("new").onclick = () => showSetup();
byId("open-replay").onclick = () => byId("replay-file").click();
byId("replay-file").onchange = ({ target }) => {
  watch(target.files[0]);
  target.value = "";
};
byId("setup").onsubmit = (event) => {
  event.preventDefault();
  open("tables", readSetup());
};
get("menu")
  .then((menu) => {
    buildSetup(menu);
    if (menu.has_replay) open("replays/given");
    else showSetup();
  })
  .catch(fail);
