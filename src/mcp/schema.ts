/**
 * Rewrites a tool's input schema into the part of JSON Schema that every provider accepts. What cannot be kept as a
 * constraint goes into the description: the server still checks the arguments against its own schema.
 */
import { isObject, objectOf } from "../base/json.ts";
import { head } from "../base/text.ts";

type Schema = Record<string, unknown>;

const SCHEMA_CHARS_MAX = 32 * 1024;
const NODES_MAX = 4000;
/** Tried in turn until the schema fits. Anything deeper keeps only its type. */
const DEPTHS = [10, 5, 3, 1];
const REFERENCES_MAX = 32;
const DESCRIPTION_CHARS_MAX = 1000;
const NOTE_CHARS_MAX = 200;
/** llama.cpp writes a repetition out in full, and refuses one this long. */
const REPEATS_MAX = 2000;
const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];
/** Some providers refuse a schema with no type, and llama.cpp takes it for an object. */
const ANYTHING = ["string", "number", "boolean", "object"].map((type) => ({ type }));
/** Anthropic's rule for a tool's own parameters. */
const PARAMETER_NAME = /^[\w.-]{1,64}$/;

class Unfit extends Error {}
class TooLarge extends Error {}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const distinct = <Item>(items: Item[]): Item[] => [
  ...new Map(items.map((item) => [JSON.stringify(item), item])).values(),
];
const valuesOf = (schema: Schema): unknown[] => ("const" in schema ? [schema.const] : listOf(schema.enum));

/** A schema for what satisfies both. Where they disagree, the second wins. */
function merged(first: Schema, second: Schema): Schema {
  const both = { ...first, ...second };
  if (first.required && second.required) both.required = [...listOf(first.required), ...listOf(second.required)];
  if (!isObject(first.properties) || !isObject(second.properties)) return both;
  const earlier = new Map(Object.entries(first.properties));
  const later = Object.entries(second.properties).map(([name, schema]) => [
    name,
    earlier.has(name) ? { allOf: [earlier.get(name), schema] } : schema,
  ]);
  return { ...both, properties: Object.fromEntries([...earlier, ...later]) };
}

function typesOf(schema: Schema): string[] {
  const stated = [schema.type].flat().filter((type): type is string => TYPES.includes(type as string));
  if (stated.length > 0) return distinct(stated);
  if (schema.properties || schema.additionalProperties) return ["object"];
  if (schema.items || schema.prefixItems) return ["array"];
  return distinct(
    valuesOf(schema).map((value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value)),
  );
}

function numbers(schema: Schema, keys: string[], below: number): Schema {
  const fits = (value: unknown): boolean => typeof value === "number" && Math.abs(value) < below;
  return Object.fromEntries(keys.filter((key) => fits(schema[key])).map((key) => [key, schema[key]]));
}

function described(schema: Schema): Schema {
  const values = valuesOf(schema);
  const notes = [
    typeof schema.format === "string" && `Format: ${schema.format}`,
    typeof schema.pattern === "string" && `Must match: ${schema.pattern}`,
    // Gemini takes an enum of strings only.
    values.some((value) => typeof value !== "string") && `One of: ${JSON.stringify(values)}`,
    schema.default !== undefined && `Default: ${JSON.stringify(schema.default)}`,
  ].filter((note) => note && note.length <= NOTE_CHARS_MAX);
  const own = typeof schema.description === "string" && head(schema.description, DESCRIPTION_CHARS_MAX);
  const description = [own, ...notes].filter(Boolean).join("\n");
  return description ? { description } : {};
}

function eitherOf(choices: Schema[]): Schema {
  const flat = distinct(choices.flatMap((choice) => (choice.anyOf ? listOf(choice.anyOf) : [choice])));
  return flat.length === 1 ? objectOf(flat[0]) : { anyOf: flat.length > 0 ? flat : ANYTHING };
}

class Adapter {
  readonly #root: Schema;
  #nodes = 0;

  constructor(root: Schema) {
    this.#root = root;
  }

  /** `within` holds the references being written out. One that comes round again keeps only its type. */
  convert(value: unknown, depthLeft: number, within: readonly string[]): Schema {
    const followed: string[] = [];
    const { oneOf, anyOf, ...schema } = this.#flatten(value, followed, 0);
    const left = followed.some((reference) => within.includes(reference)) ? 0 : depthLeft;
    const path = [...within, ...followed];
    const { description: _, default: __, ...shared } = schema;
    const branches = left > 0 ? listOf(oneOf ?? anyOf) : [];
    const choices =
      branches.length > 0
        ? branches.map((branch) => this.convert({ allOf: [shared, branch] }, left - 0.25, path))
        : typesOf(schema).map((type) => ({ type, ...this.#constraints(type, schema, left, path) }));
    return { ...eitherOf(choices), ...described(schema) };
  }

  #constraints(type: string, schema: Schema, left: number, path: readonly string[]): Schema {
    const inner = (value: unknown): Schema => this.convert(value, left - 1, path);
    if (type === "number" || type === "integer") return numbers(schema, ["minimum", "maximum"], 2 ** 31);
    if (type === "string") {
      const values = valuesOf(schema).filter((value) => typeof value === "string");
      return {
        ...(values.length > 0 && { enum: values }),
        ...numbers(schema, ["minLength", "maxLength"], REPEATS_MAX),
      };
    }
    if (type === "array") {
      const given = left > 0 ? [...listOf(schema.prefixItems), ...[schema.items].flat()].filter(isObject) : [];
      const items = given.length === 1 ? inner(given[0]) : eitherOf(given.map(inner));
      return { items, ...numbers(schema, ["minItems", "maxItems"], REPEATS_MAX) };
    }
    if (type !== "object" || left <= 0) return {};
    const entries = Object.entries(objectOf(schema.properties)).filter(([, value]) => value !== false);
    const required = distinct(listOf(schema.required)).filter((name) => entries.some(([key]) => key === name));
    const others = schema.additionalProperties;
    return {
      ...(entries.length > 0 && { properties: Object.fromEntries(entries.map(([key, value]) => [key, inner(value)])) }),
      ...(required.length > 0 && { required }),
      ...(typeof others === "boolean" && { additionalProperties: others }),
      ...(isObject(others) && { additionalProperties: Object.keys(others).length === 0 || inner(others) }),
    };
  }

  /** Folds `$ref` and `allOf` into the schema itself, adding each reference to `followed`. */
  #flatten(value: unknown, followed: string[], nesting: number): Schema {
    if (++this.#nodes > NODES_MAX || nesting > REFERENCES_MAX) throw new TooLarge();
    const { $ref, allOf, ...own } = objectOf(value);
    const parts = [...listOf(allOf)];
    if (typeof $ref === "string" && !followed.includes($ref)) {
      followed.push($ref);
      parts.unshift(this.#target($ref));
    }
    return [...parts.map((part) => this.#flatten(part, followed, nesting + 1)), own].reduce(merged);
  }

  #target(reference: string): unknown {
    const [start, ...steps] = reference.split("/");
    let found: unknown = start === "#" ? this.#root : undefined;
    for (const step of steps) {
      const key = decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
      found = found && Object.hasOwn(found, key) ? (found as Schema)[key] : undefined;
    }
    if (found === undefined) throw new Unfit("its schema refers to a definition that it does not hold");
    return found;
  }
}

/** Providers want one object at the top, so alternatives become one object with the parameters of all. */
function asOneObject(schema: Schema): Schema {
  if (!schema.anyOf && schema.type === "object") return { properties: {}, ...schema };
  const forms = listOf(schema.anyOf).filter((form): form is Schema => objectOf(form).type === "object");
  if (forms.length === 0) throw new Unfit("its input is not an object");
  const entries = forms.flatMap((form) => Object.entries(objectOf(form.properties)));
  const properties = [...Map.groupBy(entries, ([name]) => name)].map(([name, found]) => {
    const choices = distinct(found.map(([, each]) => objectOf(each)));
    return [name, choices.length === 1 ? choices[0] : eitherOf(choices)];
  });
  const needs = distinct(forms.map((form) => listOf(form.required)));
  const required = listOf(needs[0]).filter((name) => needs.every((names) => names.includes(name)));
  const sets = needs.map((names) => `(${names.join(", ")})`).join(" or ");
  return {
    type: "object",
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
    ...(needs.length > 1 && { description: head(`Give at least ${sets}.`, DESCRIPTION_CHARS_MAX) }),
  };
}

/** The adapted schema, or why there is none. */
export function adaptSchema(input: unknown): Schema | string {
  if (input !== undefined && input !== null && !isObject(input)) return "its schema is not an object";
  const root = objectOf(input);
  for (const depth of DEPTHS) {
    try {
      const schema = asOneObject(new Adapter(root).convert({ allOf: [{ type: "object" }, root] }, depth, ["#"]));
      if (!Object.keys(objectOf(schema.properties)).every((name) => PARAMETER_NAME.test(name)))
        return "a parameter's name is not 1 to 64 letters, digits, dots, dashes and underscores";
      if (JSON.stringify(schema).length <= SCHEMA_CHARS_MAX) return schema;
    } catch (error) {
      if (!(error instanceof TooLarge)) return error instanceof Unfit ? error.message : "its schema is malformed";
    }
  }
  return "its schema is too large";
}
