// Requests to the server, which alone knows the rules. A refusal is thrown with the server's reason.

import { byId, sleep } from "./dom.js";

const TAB = crypto.randomUUID(); // a duplicated tab shares its table with the first, but not this
const SLOW_MS = 1500;
const RETRY_MS = 700;
const LOST_MS = 20000; // a request that may be repeated is sent again after this long
const SILENT = "The server does not answer. Is trevite play still running?";
const FAILED = "The server has failed: see the terminal in which it runs.";
const OPENING = "Getting the table ready. The first time that a game is played, this can take a minute.";
const PLAYING = "Waiting for the bots and the hint. The first time at a table, this can take a minute.";

function showWaiting(text) {
  byId("waiting").textContent = text;
  byId("waiting").togglePopover(Boolean(text));
}

/** Resolves as `work` does. If that takes long, `text` is shown until it ends, or until `signal` aborts. */
async function explainingDelay(text, signal, work) {
  const timer = setTimeout(() => byId("waiting").textContent || showWaiting(text), SLOW_MS);
  const hide = () => {
    clearTimeout(timer);
    showWaiting("");
  };
  signal.addEventListener("abort", hide);
  try {
    return await work;
  } finally {
    signal.removeEventListener("abort", hide);
    if (!signal.aborted) hide();
  }
}

const parse = async (body) => JSON.parse(await body.text());

/** One try. It rejects only where the server cannot be reached. */
async function exchange(path, options) {
  const response = await fetch(`api/${path}`, { ...options, headers: { tab: TAB } });
  return { response, body: await response.blob() };
}

async function exchangeUntilAnswered(path, options, signal) {
  for (let tries = 0; ; tries++) {
    try {
      const limit = AbortSignal.any([signal, AbortSignal.timeout(LOST_MS)]);
      const answer = await exchange(path, { ...options, signal: limit });
      if (tries) showWaiting("");
      return answer;
    } catch (error) {
      signal.throwIfAborted();
      if (error.name !== "TimeoutError") showWaiting(`${SILENT} Trying again.`);
      await sleep(RETRY_MS);
    }
  }
}

/** The body of an answer, as a Blob. */
async function accepted({ response, body }) {
  if (response.ok) return body;
  const { error, field } = await parse(body).catch(() => ({ error: FAILED }));
  throw Object.assign(new Error(error), { field, status: response.status });
}

/** It tries again until `signal` aborts, so the request must be safe to repeat. */
const send = (path, options, signal) =>
  explainingDelay(PLAYING, signal, exchangeUntilAnswered(path, options, signal)).then(accepted);

/** `data` is an object, or a file of JSON. */
const posting = (data) => ({ method: "POST", body: data instanceof Blob ? data : JSON.stringify(data) });

export const download = (path, signal) => send(path, {}, signal);

export const get = (path, signal) => download(path, signal).then(parse);

/** Asks for the result of a job until it is there. Meanwhile `onProgress` gets the `done` and the `total` units. */
export async function poll(path, signal, onProgress) {
  for (;;) {
    const answer = await exchangeUntilAnswered(path, {}, signal).then(accepted).then(parse);
    signal.throwIfAborted();
    if (!answer.progress) return answer;
    onProgress(answer.progress);
  }
}

export const post = (path, data, signal) => send(path, posting(data), signal).then(parse);

/** Asks for a new table, once. After `signal` aborts, the answer still comes, so that the table can be left. */
export function openTable(path, data, signal) {
  const answer = exchange(path, posting(data)).catch(() => Promise.reject(new Error(SILENT)));
  return explainingDelay(OPENING, signal, answer).then(accepted).then(parse);
}

/** For a page that may be going. A table that this fails to reach expires by itself. */
export const leave = (key) => exchange(`tables/${key}/leave`, { method: "POST", keepalive: true }).catch(() => {});
