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

export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const isMapping = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export function brief(value) {
  const shown = typeof value === "string" ? JSON.stringify(value) : String(value);
  return Array.isArray(value) ? "a list" : isMapping(value) ? "a mapping" : shown.slice(0, 40);
}

const KINDS = {
  integer: ["a whole number", Number.isInteger],
  number: ["a number", Number.isFinite],
  string: ["text", (value) => typeof value === "string"],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  null: ["null", (value) => value === null],
  array: ["a list", Array.isArray],
  object: ["a mapping of keys to values", isMapping],
};

const isKind = (schema, value) => schema.type === undefined || KINDS[schema.type][1](value);

/** `value` with its defaults filled in, or a refusal. It knows as much JSON Schema as the views need. */
export function parse(schema, value, path = []) {
  const must = (wanted, given = brief(value)) => refuse([...path], `must ${wanted}, not ${given}`);
  if (schema.anyOf) {
    return parse(schema.anyOf.find((each) => isKind(each, value)) ?? schema.anyOf[0], value, path);
  }
  if (schema.enum && !schema.enum.includes(value)) must(`be ${schema.enum.map(brief).join(" or ")}`);
  if ("const" in schema && value !== schema.const) must(`be ${schema.const}`);
  if (!isKind(schema, value)) must(`be ${KINDS[schema.type][0]}`);
  if (typeof value === "number") {
    if (value < schema.minimum) must(`be at least ${schema.minimum}`);
    if (value > schema.maximum) must(`be at most ${schema.maximum}`);
    if (value >= schema.exclusiveMaximum) must(`be less than ${schema.exclusiveMaximum}`);
  }
  if (value?.length > schema.maxLength) must(`have at most ${schema.maxLength} characters`, value.length);
  if (schema.pattern && !(schema.card ??= new RegExp(schema.pattern)).test(value)) {
    must("be a card: the rank, then D, C, S or B, as in 10D");
  }
  if (schema.items) {
    if (value.length < schema.minItems) must(`have at least ${schema.minItems} entries`, value.length);
    if (value.length > schema.maxItems) must(`have at most ${schema.maxItems} entries`, value.length);
    return Array.from(value, (entry, place) => parsePart(schema.items, entry, path, place));
  }
  return schema.properties ? parseKeys(schema, value, path) : value;
}

function parsePart(schema, value, path, key) {
  path.push(key);
  const parsed = parse(schema, value, path);
  path.pop();
  return parsed;
}

function parseKeys({ properties, required = [] }, value, path) {
  for (const key of Object.keys(value)) {
    if (value[key] !== undefined && !Object.hasOwn(properties, key)) {
      refuse([...path, key], `unknown key; choose from ${Object.keys(properties).join(", ")}`);
    }
  }
  const parsed = {};
  for (const key in properties) {
    if (value[key] !== undefined) parsed[key] = parsePart(properties[key], value[key], path, key);
    else if (required.includes(key)) refuse([...path, key], "is required");
    else parsed[key] = properties[key].default;
  }
  return parsed;
}

export function checkSeat(field, seat, players) {
  if (seat >= players) refuse(field, `there is no seat ${seat} at a table of ${players} (seats count from 0)`);
}

export function checkLength(field, values, players) {
  if (values.length !== players) {
    refuse(field, `needs one entry for each of the ${players} seats, not ${values.length}`);
  }
}
