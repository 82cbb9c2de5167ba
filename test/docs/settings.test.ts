import { expect, test } from "bun:test";
import Ajv from "ajv";
import { parse } from "jsonc-parser";
import * as z from "zod/mini";
import { DESCRIPTIONS } from "../../scripts/settings/descriptions.ts";
import { generate } from "../../scripts/settings/generate.ts";
import { jsonSchemaOf, keysOf } from "../../scripts/settings/json-schema.ts";
import { referenceOf } from "../../scripts/settings/reference.ts";
import { hooksOf } from "../../src/settings/hooks.ts";
import { parseAdminSettings, parseSettings } from "../../src/settings/parse.ts";
import { SETTINGS } from "../../src/settings/schema.ts";
import { parseServer } from "../../src/settings/servers.ts";
import { blocksOf, PAGES, read } from "./pages.ts";

const ajv = new Ajv({ strict: false });
for (const name of ["settings", "admin-settings"])
  ajv.addSchema(JSON.parse(read(`schemas/${name}.schema.json`)), `${name}.schema.json`);

/** Whether the schema accepts a file, and whether Divisi reads all of it without complaint. */
function verdicts(value: unknown, isAdmin = false) {
  const schema = ajv.validate(isAdmin ? "admin-settings.schema.json" : "settings.schema.json", value);
  try {
    const settings = (isAdmin ? parseAdminSettings : parseSettings)(
      "settings.json",
      Buffer.from(JSON.stringify(value)),
    );
    let divisi = Object.values(settings.mcpServers ?? {}).every((entry) => typeof parseServer(entry) !== "string");
    hooksOf([{ file: "settings.json", origin: "user", settings }], false, () => {
      divisi = false;
    });
    return { schema, divisi };
  } catch {
    return { schema, divisi: false };
  }
}

/** These show JSON of other kinds. */
const NO_SETTINGS = ["docs/audit.md", "docs/editors.md", "docs/log-format.md"];
const EXAMPLES = PAGES.filter((page) => !NO_SETTINGS.includes(page)).flatMap((page) =>
  blocksOf(page, /^jsonc?$/).map((block) => {
    const errors: [] = [];
    return { page, value: parse(block, errors), errors, isAdmin: page === "docs/administration.md" };
  }),
);

const unpadded = (markdown: string) => markdown.replace(/([ -])\1+/g, "$1");

test.each(Object.entries(generate()))("%s is current", (path, content) => {
  const stale = "It is stale. Run: npm run settings";
  if (typeof content === "string") expect(unpadded(read(path)), stale).toBe(unpadded(content));
  else expect(JSON.parse(read(path)), stale).toEqual(content);
});

test("generation stops at a key with no description, a description with no key, and a new refinement", () => {
  const schemaWith = (keys: z.core.$ZodShape) => jsonSchemaOf(z.extend(SETTINGS, keys), "", DESCRIPTIONS);
  expect(() => schemaWith({ local: z.object({ colour: z.string() }) })).toThrow("local.colour has no description");
  expect(() => referenceOf(keysOf(schemaWith({ local: z.object({}) })))).toThrow("local.lean is not a setting");
  expect(() => schemaWith({ model: z.string().check(z.refine(Boolean)) })).toThrow("refinement of model");
});

test("the schema and Divisi accept every example in the manual", () => {
  expect(EXAMPLES.length).toBeGreaterThan(10);
  for (const { page, value, errors, isAdmin } of EXAMPLES)
    expect({ page, errors, ...verdicts(value, isAdmin) }).toEqual({ page, errors: [], schema: true, divisi: true });
});

const grant = (more: object) => ({ grants: { Mail: { server: "mail", tools: [], ...more } } });
const hook = (more: object) => ({ hooks: { Stop: [{ hooks: [{ command: "true", ...more }] }] } });

test.each([
  [true, { $schema: "./settings.schema.json" }],
  [true, { audit: { collector: "HTTPS://example.com" }, rules: { deny: [{ host: "[FE80::1]" }] } }],
  [true, { audit: { requireCollector: false } }],
  [true, { mcpServers: { a: { command: "a", autoApprove: [] }, b: { url: "$" + "{URL}" } } }],
  [true, grant({ expires: "2027-01-31T18:00Z", records: [{ field: "date", until: "2027-01-31" }] })],
  [true, hook({ args: [], timeout: 5000, if: "Bash", async: true, guard: false, sandbox: true, statusMessage: "" })],
  [false, { enforce: {} }],
  [false, { audit: { requireCollector: true } }],
  [false, { rules: { deny: [{ path: "a", write: "b" }] } }],
  [false, { rules: { deny: [{ path: "a", outside: true }] } }],
  [false, { rules: { deny: [{ path: "!a" }] } }],
  [false, { rules: { allow: [{ command: "a; b" }] } }],
  [false, { mcpServers: { a: { type: "sse", url: "https://example.com" } } }],
  [false, { grants: { "a b": { server: "mail", tools: [] } } }],
  [false, grant({ expires: "30d" })],
  [false, grant({ records: [{ field: "date" }] })],
  [false, { hooks: { Halt: [] } }],
  [false, hook({ type: "prompt" })],
])("both say %p to %j", (verdict, value) => expect(verdicts(value)).toEqual({ schema: verdict, divisi: verdict }));

test.each([grant({ expires: "2027-02-30" }), grant({ patterns: ["("] }), grant({ patterns: ["a*"] })])(
  "only Divisi can tell that %j is wrong",
  (value) => expect(verdicts(value)).toEqual({ schema: true, divisi: false }),
);

const SLIPS = [null, true, -1, 0, 1.5, 1e15, "", " ", "a b", [], [1], {}];

/** Copies of a value with one thing wrong, or at least changed. */
function* altered(value: any): Generator<unknown> {
  yield* SLIPS;
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) yield { ...value, misspelt: 1 };
  for (const key of Object.keys(value)) {
    if (!Array.isArray(value)) yield { ...value, [key]: undefined };
    for (const each of altered(value[key]))
      yield Array.isArray(value) ? value.with(Number(key), each) : { ...value, [key]: each };
  }
}

test("the schema rejects each altered example that Divisi rejects, and no other but for a loosely written hook", () => {
  const topLevel = Object.keys(SETTINGS.shape).map((key) => ({ value: { [key]: {} }, isAdmin: false }));
  const cases = [...EXAMPLES, ...topLevel].flatMap(({ value, isAdmin }) =>
    [...altered(value)]
      .map((each) => JSON.parse(JSON.stringify(each)))
      .map((each) => ({ each, ...verdicts(each, isAdmin) })),
  );
  expect(cases.filter(({ divisi }) => !divisi).length).toBeGreaterThan(1000);
  expect(cases.filter(({ each, schema, divisi }) => schema !== divisi && !(divisi && each.hooks))).toEqual([]);
});
