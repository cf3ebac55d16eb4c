// Events, and the `memory` of an answer. It is JSON in base64, which Python reads and writes too.

import { brief, checkSeat, isMapping, parse, refuse } from "./checks.mjs";
import { DATA } from "./data.mjs";
import { rankOf } from "./seats.mjs";

export const refuseToken = () =>
  refuse("memory", "must be the text from this agent's last answer for this seat and game");

export function readToken(text) {
  try {
    return parse(DATA.token, text === null ? {} : JSON.parse(atob(text)));
  } catch {
    return refuseToken();
  }
}

export function writeToken({ memory, events }) {
  return btoa(JSON.stringify({ memory: memory ?? undefined, events: events?.length ? events : undefined }));
}

export function checkEvents(events, players, highestRank) {
  if (!Array.isArray(events)) refuse("events", `must be a list, not ${brief(events)}`);
  return Array.from(events, (given, place) => {
    const path = ["events", place];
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
