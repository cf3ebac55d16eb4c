// Events, and the `memory` of an answer. It is JSON in base64, which Python reads and writes too, and
// refuses in the same indexs.

import { brief, checkSeat, isMapping, parse, refuse, sum } from "./checks.mjs";
import { DATA } from "./data.mjs";
import { rankOf } from "./seats.mjs";
import { TRACKERS } from "./trackers.mjs";

const LAST_ANSWER = "send the text from this agent's last answer for this seat in this game";
const FROM_HERE = 'For the seat to start here, without its past, send the memory ""';
const tracker = TRACKERS[DATA.about.game];
const same = (first, second) => JSON.stringify(first) === JSON.stringify(second);

export const refuseToken = () => refuse("memory", `is damaged, or from an earlier trevite: ${LAST_ANSWER}`);

/** The token in `text`, which must be for the same agent, table and seat as `owner`. */
export function readToken(text, owner) {
  let token;
  try {
    token = parse(DATA.token, JSON.parse(atob(text)));
  } catch {
    refuseToken();
  }
  for (const key of ["game", "table", "seat", "agent"]) {
    if (!same(token[key], owner[key])) refuse("memory", `is from another ${key}: ${LAST_ANSWER}`);
  }
  return token;
}

export const writeToken = (token, view) => btoa(JSON.stringify({ ...token, standing: tracker.standing(view) }));

/** Refuse a request without a token, if it cannot be the seat's first. */
export function checkFirst(view, events) {
  if (tracker.hasMoved(view, events ?? [])) {
    refuse("memory", `is required, as this seat has moved before: ${LAST_ANSWER}. ${FROM_HERE}`);
  }
  if (!events) return;
  if (events.find((event) => event.type === "shuffle" || "seat" in event)?.type !== "shuffle") {
    refuse("events", `must begin with the game, or else ${LAST_ANSWER} as memory. ${FROM_HERE}`);
  }
  checkLead({ ...tracker.standing(view), open: 0 }, events, view, ["lives", "stacks"]);
}

/** Refuse a request that does not follow on from the standing `before`. */
export function checkNext(before, view, events) {
  try {
    if (events) checkLead(before, events, view);
    else if (sum(view.lives ?? []) > sum(before.lives ?? [])) {
      refuse("memory", `is from another game, or a later move: ${LAST_ANSWER}`);
    }
  } catch (error) {
    if (error instanceof TypeError) refuseToken();
    throw error;
  }
}

function checkLead(standing, events, view, unknown = []) {
  const inOrder = events.every((event) => tracker.follow(standing, event));
  const now = tracker.standing(view);
  if (!inOrder || Object.keys(now).some((key) => !unknown.includes(key) && !same(standing[key], now[key]))) {
    refuse(
      "events",
      "do not lead to this view: some are missing or sent twice, or the memory is from another move or game. " +
        "Send the memory from this seat's last answer, and each event that the seat has seen since",
    );
  }
}

export function checkEvents(events, players, highestRank) {
  if (!Array.isArray(events)) refuse("events", `must be a list, not ${brief(events)}`);
  return Array.from(events, (given, index) => {
    const path = ["events", index];
    if (!isMapping(given) || typeof given.type !== "string" || !Object.hasOwn(DATA.events, given.type)) {
      refuse(
        [...path, "type"],
        `an event is an object whose type is one of ${Object.keys(DATA.events).join(", ")}`,
      );
    }
    const event = parse(DATA.events[given.type], given, path);
    for (const key of ["seat", "dealer", "to"]) checkSeat([...path, key], event[key] ?? 0, players);
    if (rankOf(event.card) > highestRank)
      refuse([...path, "card"], `${event.card} is not in this game's deck`);
    return event;
  });
}
