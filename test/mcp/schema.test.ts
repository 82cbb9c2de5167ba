import { expect, test } from "bun:test";
import fc from "fast-check";
import { adaptSchema } from "../../src/mcp/schema.ts";

const text = { type: "string" };
const object = (properties: object, more = {}) => ({ type: "object", properties, ...more });
const ANYTHING = { anyOf: ["string", "number", "boolean", "object"].map((type) => ({ type })) };
const KEYWORDS =
  /^(type|description|anyOf|properties|required|additionalProperties|items|enum|(min|max)(imum|Length|Items))$/;

/** What at least one provider refuses. */
function expectPortable(schema: any): void {
  expect(Object.keys(schema).filter((key) => !KEYWORDS.test(key))).toEqual([]);
  expect(schema.anyOf ? schema.anyOf.length > 1 && !schema.type : typeof schema.type === "string").toBe(true);
  expect(schema.type === "array").toBe("items" in schema);
  for (const name of schema.required ?? []) expect(Object.keys(schema.properties)).toContain(name);
  for (const value of schema.enum ?? []) expect(value).toBeString();
  const inner = [schema.items, schema.additionalProperties, ...(schema.anyOf ?? [])];
  for (const each of [...inner, ...Object.values(schema.properties ?? {})])
    if (typeof each === "object") expectPortable(each);
}

test.each<[string, unknown, unknown]>([
  ["no schema", undefined, object({})],
  ["$schema", object({ a: text }, { $schema: "x", required: ["a", "b"] }), object({ a: text }, { required: ["a"] })],
  ["an array without items", object({ a: { type: "array" } }), object({ a: { type: "array", items: ANYTHING } })],
  [
    "a list of types",
    object({ a: { type: ["array", "null"], items: text } }),
    object({ a: { anyOf: [{ type: "array", items: text }, { type: "null" }] } }),
  ],
  [
    "a pattern and a long maxLength",
    object({ a: { ...text, pattern: "\\d+", maxLength: 2000, minLength: 1 } }),
    object({ a: { ...text, minLength: 1, description: "Must match: \\d+" } }),
  ],
  [
    "an enum of numbers",
    object({ a: { enum: [1, 2] } }),
    object({ a: { type: "number", description: "One of: [1,2]" } }),
  ],
  [
    "oneOf at the top",
    {
      properties: { id: text },
      required: ["id"],
      oneOf: [object({ by: { const: "name" }, name: text }, { required: ["name"] }), object({ by: { const: "age" } })],
    },
    object(
      { id: text, by: { anyOf: ["name", "age"].map((value) => ({ ...text, enum: [value] })) }, name: text },
      { required: ["id"], description: "Give at least (id, name) or (id)." },
    ),
  ],
  [
    "allOf and $ref at the top",
    {
      allOf: [{ $ref: "#/$defs/a~1b" }, object({ b: text })],
      $defs: { "a/b": object({ a: text }, { required: ["a"] }) },
    },
    object({ a: text, b: text }, { required: ["a"] }),
  ],
  [
    "a cycle",
    object(
      { tree: { $ref: "#/$defs/node" }, all: { $ref: "#" } },
      { $defs: { node: object({ up: { $ref: "#/$defs/node" } }) } },
    ),
    object({ tree: object({ up: { type: "object" } }), all: { type: "object" } }),
  ],
  [
    "a cycle of alternatives",
    object(
      { a: { $ref: "#/$defs/a" } },
      { $defs: { a: { anyOf: [text, { type: "array", items: { $ref: "#/$defs/a" } }] } } },
    ),
    object({ a: { anyOf: [text, { type: "array", items: ANYTHING }] } }),
  ],
  ["parameters named like keywords", object({ $ref: false, pattern: text }), object({ pattern: text })],
  [
    "a missing definition",
    object({ a: { $ref: "#/$defs/constructor" } }, { $defs: {} }),
    expect.stringMatching(/refers/),
  ],
  ["a parameter name that Anthropic refuses", object({ "a b": text }), expect.stringMatching(/parameter's name/)],
])("%s", (_, schema, expected) => {
  expect<unknown>(adaptSchema(schema)).toEqual(expected);
});

test("definitions that multiply when written out are cut short", () => {
  const level = (depth: number) =>
    object(Object.fromEntries([..."abcdef"].map((key) => [key, { $ref: `#/$defs/${depth}` }])));
  const $defs = Object.fromEntries(
    Array.from({ length: 30 }, (_, depth) => [depth, depth < 29 ? level(depth + 1) : text]),
  );
  const schema = adaptSchema({ ...level(0), $defs });
  expectPortable(schema);
  expect(JSON.stringify(schema).length).toBeLessThan(32 * 1024);
});

test("any schema becomes a portable object, or is refused", () => {
  const { schema } = fc.letrec((tie) => {
    const inner = fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), tie("schema"), tie("schema"));
    const several = fc.array(inner, { maxLength: 2 });
    const fields = {
      type: fc.constantFrom("object", "object", "array", "string", ["array", "null"], "unknown", 7),
      properties: fc.dictionary(fc.constantFrom("a", "b", "__proto__"), inner),
      required: fc.subarray(["a", "c"]),
      items: fc.oneof(inner, several),
      oneOf: several,
      allOf: several,
      enum: fc.array(fc.jsonValue({ maxDepth: 1 }), { maxLength: 2 }),
      additionalProperties: inner,
      $ref: fc.constantFrom("#", "#", 7),
    };
    return { schema: fc.record(fields, { requiredKeys: [] }) };
  });
  let adapted = 0;
  fc.assert(
    fc.property(schema, (input) => {
      const output = adaptSchema(input);
      expect(output).not.toBe("its schema is malformed");
      if (typeof output === "string") return;
      adapted++;
      expect(output.type).toBe("object");
      expectPortable(output);
    }),
    { seed: 1, numRuns: 200 },
  );
  expect(adapted).toBeGreaterThan(10);
});
