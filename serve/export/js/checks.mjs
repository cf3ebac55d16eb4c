// Refusing bad input, wherever Python does.

/** Thrown for an impossible request. `field` is the path to the fault, such as ["calls", 2]. */
export class InputError extends Error {
  constructor(field, problem) {
    const path = [field].flat();
    const where = path.map((part) => (typeof part === "number" ? `[${part}]` : `.${part}`)).join("");
    super(where ? `${where.replace(/^\./, "")}: ${problem}` : problem);
    this.name = "InputError";
    this.field = path;
  }
}

export function refuse(field, problem) {
  throw new InputError(field, problem);
}

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const isMapping = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export function brief(value) {
  const shown = typeof value === "string" ? JSON.stringify(value) : String(value);
  return Array.isArray(value) ? "a list" : isMapping(value) ? "a mapping" : shown.slice(0, 40);
}

const KINDS = {
  integer: { name: "a whole number", fits: Number.isInteger },
  number: { name: "a number", fits: Number.isFinite },
  string: { name: "text", fits: (value) => typeof value === "string" },
  boolean: { name: "true or false", fits: (value) => typeof value === "boolean" },
  null: { name: "null", fits: (value) => value === null },
  array: { name: "a list", fits: Array.isArray },
  object: { name: "a mapping of keys to values", fits: isMapping },
};

const kindOf = (schema) => KINDS[schema.type] ?? { name: "", fits: () => true };
const must = (path, wanted, given) => refuse([...path], `must ${wanted}, not ${brief(given)}`);

/** A function that checks a value and fills in its defaults. It knows the JSON Schema that views need. */
function parserOf(schema) {
  if (schema.anyOf) {
    const forms = schema.anyOf.map((form) => ({ fits: kindOf(form).fits, parser: parserOf(form) }));
    return (value, path) => (forms.find(({ fits }) => fits(value)) ?? forms[0]).parser(value, path);
  }
  const { minimum, maximum, exclusiveMaximum, maxLength = Infinity } = schema;
  const kind = kindOf(schema);
  const choices = "const" in schema ? [schema.const] : schema.enum;
  const card = schema.pattern && new RegExp(schema.pattern);
  const parseParts = schema.items ? listParser(schema) : schema.properties && mappingParser(schema);
  return (value, path) => {
    if (choices && !choices.includes(value)) must(path, `be ${choices.map(brief).join(" or ")}`, value);
    if (!kind.fits(value)) must(path, `be ${kind.name}`, value);
    if (typeof value === "number") {
      if (value < minimum) must(path, `be at least ${minimum}`, value);
      if (value > maximum) must(path, `be at most ${maximum}`, value);
      if (value >= exclusiveMaximum) must(path, `be less than ${exclusiveMaximum}`, value);
    } else if (typeof value === "string") {
      if (value.length > maxLength) must(path, `have at most ${maxLength} characters`, value.length);
      if (card && !card.test(value)) must(path, "be a card: the rank, then D, C, S or B, as in 10D", value);
    }
    return parseParts ? parseParts(value, path) : value;
  };
}

function parsePart(parser, value, path, key) {
  path.push(key);
  const parsed = parser(value, path);
  path.pop();
  return parsed;
}

function listParser({ items, minItems = 0, maxItems = Infinity }) {
  const parser = parserOf(items);
  return (list, path) => {
    if (list.length < minItems) must(path, `have at least ${minItems} entries`, list.length);
    if (list.length > maxItems) must(path, `have at most ${maxItems} entries`, list.length);
    return [...list].map((entry, index) => parsePart(parser, entry, path, index));
  };
}

function mappingParser({ properties, required = [] }) {
  const parsers = new Map(Object.entries(properties).map(([key, schema]) => [key, parserOf(schema)]));
  const defaults = Object.fromEntries(
    Object.entries(properties).map(([key, schema]) => [key, schema.default]),
  );
  return (mapping, path) => {
    const parsed = { ...defaults };
    for (const key of Object.keys(mapping)) {
      if (mapping[key] === undefined) continue;
      if (!parsers.has(key))
        refuse([...path, key], `unknown key; choose from ${[...parsers.keys()].join(", ")}`);
      parsed[key] = parsePart(parsers.get(key), mapping[key], path, key);
    }
    for (const key of required) if (parsed[key] === undefined) refuse([...path, key], "is required");
    return parsed;
  };
}

/** `value` with its defaults filled in, or a refusal whose field starts with `path`. */
export const parse = (schema, value, path = []) => (schema.parser ??= parserOf(schema))(value, path);

export function checkSeat(field, seat, players) {
  if (seat >= players)
    refuse(field, `there is no seat ${seat} at a table of ${players} (seats count from 0)`);
}

export function checkLength(field, values, players) {
  if (values.length !== players) {
    refuse(field, `needs one entry for each of the ${players} seats, not ${values.length}`);
  }
}
