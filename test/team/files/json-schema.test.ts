import { expect, test } from "bun:test";
import { compileSchema } from "../../../src/base/json-schema.ts";
import { readJsonReply } from "../../../src/team/json-reply.ts";

const compile = (schema: unknown) => compileSchema(JSON.stringify(schema));

test("a validator names up to five problems", async () => {
  const properties = { level: { enum: ["low", "high"] }, lines: { items: { type: "integer" } } };
  const check = await compile({ properties, required: ["level"], additionalProperties: false });
  expect(check({ level: "low" })).toBeUndefined();
  expect(check({ level: "mid", extra: 1 })).toBe(
    'The JSON does not fit the schema: the value must not have the property "extra"; /level must be one of "low", "high".',
  );
  expect(check({ lines: [..."abcdef"] })).toEndWith("/lines/3 must be integer; and 2 more.");
});

test.each([
  [{ $schema: "https://json-schema.org/draft-07/schema", items: [{ type: "string" }] }],
  [{ $schema: "https://json-schema.org/draft/2019-09/schema", items: [{ type: "string" }] }],
  [
    {
      prefixItems: [{ $ref: "#/$defs/a" }],
      $defs: { a: { type: "string", format: "odd", "x-note": 1 } },
      $async: true,
    },
  ],
])("%j is read by its draft", async (schema) => {
  const check = await compile(schema);
  expect([check(["a"]), check([1])]).toEqual([undefined, expect.stringContaining("/0 must be string")]);
});

test.each([
  ["{", "not valid JSON"],
  ["[]", "must be an object"],
  ['{"type": "text"}', "/type must be one of"],
  ['{"pattern": "("}', "not a valid JSON Schema"],
  ['{"$ref": "other.json"}', "Nothing is fetched"],
  ['{"$schema": "http://json-schema.org/draft-04/schema#"}', "is not draft 07"],
])("the schema %s is refused", async (text, cause) => {
  await expect(compileSchema(text)).rejects.toMatchObject({ kind: "usage", message: expect.stringContaining(cause) });
});

test.each<[string, unknown]>([
  [" null\n", null],
  ["```json\n[1]\n```\nNo:\n```json\r\n[2]\r\n```\n```sh\nls\n```\nDone.", [2]],
  ['Here: ```json\n{"a": 1}\n```\nDone.', { a: 1 }],
  ['```json\n{"a": "```"}```', { a: "```" }],
  ['A stray " and {. So: {"a": "}\\"[", "b": ["\\\\"]}', { a: '}"[', b: ["\\"] }],
])("the reply %j is read", (text, value) => expect(readJsonReply(text)).toEqual({ value }));

test.each([
  "",
  "Done.",
  "See items[0]",
  'I cannot say {"findings": []}',
  'So {"a": 1} it is',
  "```json\n[1]\n```\n```json\n[2,\n```",
  'Cut off: {"a": [1], "b": {"c": 2}',
])("the reply %j has no JSON", (text) => expect(readJsonReply(text)).toBeUndefined());
