import { expect, test } from "bun:test";
import fc from "fast-check";
import type { McpResult } from "../../src/mcp/types.ts";
import { breachIn } from "../../src/policy/argument-limits.ts";
import { type Filters, showResult } from "../../src/policy/results.ts";
import { mask, secretsIn } from "../../src/policy/secrets.ts";
import { MESSAGES } from "../support/mcp/mail.ts";

const NOW = Date.parse("2026-03-10T00:00:00Z");
const SECRET = "000-99-8888";
const said = (text: string, structured?: unknown): McpResult => ({
  blocks: [{ type: "text", text }],
  structured,
  isError: false,
});
const both = (value: object) => said(JSON.stringify(value), value);
const show = (result: McpResult, filters: Filters) => showResult(result, filters, NOW);
const idsAfter = (records: Filters["records"], value: object = { messages: MESSAGES }) =>
  show(both(value), { records }).text.match(/\bm\d\b/g) ?? [];

test("a redacted field is gone at any depth, under any spelling, and inside JSON written into strings", () => {
  const wraps = fc.constantFrom<(value: unknown) => unknown>(
    (value) => [1, value],
    (value) => ({ keep: "seen", inner: value }),
    (value) => JSON.stringify(value, null, 1),
  );
  fc.assert(
    fc.property(
      fc.array(wraps, { maxLength: 5 }),
      fc.constantFrom("tax_id", "taxId", "Tax-ID"),
      fc.constantFrom<unknown>(SECRET, [SECRET], { number: SECRET }),
      (layers, key, value) => {
        const body = { top: layers.reduce<unknown>((inner, wrap) => wrap(inner), { [key]: value, name: "Ada" }) };
        for (const result of [
          both(body),
          said(JSON.stringify(body)),
          { blocks: [], structured: body, isError: false },
        ]) {
          const { text, outcome } = show(result, { redact: ["taxId"] });
          expect([outcome, text.includes(SECRET), text.split("Ada").length]).toEqual(["ok", false, 2]);
        }
      },
    ),
    { seed: 5 },
  );
});

test.each<[string, McpResult]>([
  ["repeated in free text", both({ ssn: SECRET, body: `Mine is ${SECRET}.` })],
  ["a name and value pair", both({ headers: [{ name: "SSN", value: SECRET }] })],
  ["in cut-off JSON in a member", both({ page: `[{"ssn":"${SECRET}` })],
  ["in a pair and repeated", both({ fields: [{ Name: "ssn", Value: SECRET }], snippet: `It is ${SECRET}` })],
  ["labelled in free text", both({ body: `Hello\nSSN: ${SECRET}\nBye` })],
  ["on each of several lines", said(`{"ssn":"${SECRET}"}\n{"ssn":"x"}`)],
  ["under an escaped key", said(`{"s\\u0073n":"${SECRET}"}`)],
  ["in a link", { blocks: [{ type: "link", link: { uri: "a:b", ssn: SECRET } }], isError: false }],
  ["in prose beside JSON", said(`Found ${SECRET}`, { count: 1 })],
])("a redacted value %s is not shown", (_, result) => {
  expect(show(result, { redact: ["ssn"] })).toMatchObject({ outcome: "ok", text: expect.not.stringContaining(SECRET) });
});

test.each<[string, McpResult]>([
  ["prose", said(`Ada has ${SECRET}`)],
  ["prose that is repeated as a member", said(`Ada has ${SECRET}`, { content: `Ada has ${SECRET}` })],
  ["cut-off JSON", said(`{"a":1,"ssn":"${SECRET}`)],
  ["CSV in a member", both({ content: `name,ssn\nAda,${SECRET}` })],
  ["a table", both({ columns: ["name", "ssn"], rows: [["Ada", SECRET]] })],
  ["an error", { ...said(`No such customer as ${SECRET}`), isError: true }],
  ["bottomless", said(`${"[".repeat(5000)}"${SECRET}"${"]".repeat(5000)}`)],
])("a result that is %s is withheld", (_, result) => {
  expect(show(result, { redact: ["ssn"] })).toMatchObject({
    outcome: "withheld",
    text: expect.not.stringContaining(SECRET),
  });
});

test("patterns cover free text, keys and numbers, and a dotted name only its own path", () => {
  const patterns = ["\\d{3}-?\\d\\d-?\\d{4}"];
  expect(show(said(`Ada has ${SECRET}.`), { redact: ["ssn"], patterns }).text).toBe("Ada has [redacted].");
  expect(show(both({ [SECRET]: 100998888 }), { patterns }).text).toBe('{"[redacted]":"[redacted]"}');
  expect(show(both({ a: { id: 1 }, b: [{ id: 2 }] }), { redact: ["b.id"] }).text).toBe(
    '{"a":{"id":1},"b":[{"id":"[redacted]"}]}',
  );
  expect(show(said('{"id":12345678901234567890}'), { redact: ["x"] }).text).toContain("12345678901234567890");
});

test("with no filter a result is shown once, as it came", () => {
  expect(show(said('{ "a": 1 }', { a: 1 }), {}).text).toBe('{ "a": 1 }');
  expect(show(said("text", { content: "text" }), {}).text).toBe("text");
  expect(show(said("One found.", { a: 1 }), {}).text).toBe('One found.\n{"a":1}');
});

test.each<[Filters["records"], string[]]>([
  [[{ field: "labels", deny: ["Legal"] }], ["m1", "m2"]],
  [[{ field: "from", allow: ["*@example.com"] }], ["m1", "m3"]],
  [[{ field: "customer.name", deny: ["Bo *"] }], ["m1", "m3"]],
  [[{ field: "name", deny: ["Bo *"] }], ["m1", "m3"]],
  [[{ field: "date", since: "7d" }], ["m2"]],
  [[{ field: "date", since: "2026-01-01", until: "2026-03-02" }], ["m1"]],
  [
    [
      { field: "date", since: "30d" },
      { field: "labels", allow: ["billing"] },
    ],
    ["m1"],
  ],
  [[{ field: "labels", allow: ["none"] }], []],
])("the filters %j leave %j", (records, ids) => expect([...idsAfter(records)]).toEqual(ids));

test("a record that cannot show that it passes is dropped, and a result with no such field withheld", () => {
  const window = [{ field: "date", since: "30d" }];
  expect([
    ...idsAfter(window, [
      { id: "m1" },
      { id: "m2", date: "soon" },
      { id: "m3", date: NOW / 1000, files: [{ id: "m4" }] },
    ]),
  ]).toEqual(["m3", "m4"]);
  const threads = {
    threads: [
      { id: "m1", messages: [{ date: "2020-01-01" }] },
      { id: "m2", messages: [{ date: NOW }] },
    ],
  };
  expect([...idsAfter(window, threads)]).toEqual(["m2"]);
  expect(show(both(MESSAGES[2]!), { records: window }).text).toBe("[All that was found is outside your grant.]");
  expect(show(both({ body: "old" }), { records: window }).outcome).toBe("withheld");
  expect(show(said("old"), { records: window, patterns: ["x"] }).outcome).toBe("withheld");
  expect(show(both({ messages: [] }), { records: window }).outcome).toBe("ok");
});

test.each<[unknown, boolean]>([
  ["ada@example.com", true],
  [['"Park, Ada" <ADA@example.com>', "bo@example.com"], true],
  [{ address: "bo@example.com" }, true],
  ["ada@example.com, x@outsider.invalid", false],
  ["x@outsider.invalid ada@example.com", false],
  ['"ada@example.com" <x@outsider.invalid>', false],
  ["x@outsider.invalid@example.com", false],
  ["ada@example.com.outsider.invalid", false],
  ["everyone, ada@example.com", false],
  ["CEO@example.com", false],
  ['"ceo"@example.com', false],
  ["ceo(x)@example.com", false],
  ["ceo @example.com", false],
  ["all:ceo@example.com;", false],
  ["ceo+x@example.com", false],
  ["Boss <ceo@example.com.>", false],
])("the recipient %j passes: %p", (to, passes) => {
  const limits = [{ field: "to", allow: ["*@example.com"], deny: ["ceo@example.com"] }];
  for (const args of [{ to }, { message: { To: to } }]) expect(breachIn(limits, args) === undefined).toBe(passes);
});

test("numbers have a ceiling, and a path cannot climb out of its pattern", () => {
  expect([5, 51, "1e9", "all"].map((limit) => !breachIn([{ field: "limit", max: 50 }], { limit }))).toEqual([
    true,
    false,
    false,
    false,
  ]);
  expect(["docs/a", "docs/../key"].map((path) => !breachIn([{ field: "path", allow: ["docs/*"] }], { path }))).toEqual([
    true,
    false,
  ]);
});

test("recipients and headers are fields of their message", () => {
  const to = (...names: string[]) => names.map((email) => ({ email }));
  const mail = [
    { id: "m1", to: to("ceo@example.com", "a@example.com") },
    { id: "m2", to: to("a@example.com"), headers: [{ name: "From", value: "x@example.com" }] },
    { id: "m3", to: to("b@example.com"), from: "y" },
  ];
  expect([...idsAfter([{ field: "email", deny: ["ceo@*"] }], mail)]).toEqual(["m2", "m3"]);
  expect([...idsAfter([{ field: "email", deny: ["ceo@*"] }], mail[0])]).toEqual([]);
  expect([...idsAfter([{ field: "from", deny: ["x@*"] }], mail)]).toEqual(["m1", "m3"]);
});

test("a secret is masked under any usual name, and when a tool has cut it short", () => {
  const values = {
    AWS_SECRET_ACCESS_KEY: "/Jalr0123456789abcdefghijklmnop",
    PGPASSWORD: "made-up-one-1",
    MYSQL_PWD: "made-up-two-2",
    SMTP_PASS: "made-up-three-3",
  };
  const secrets = secretsIn({ ...values, SSH_AUTH_SOCK: "/tmp/agent-0123456789", PWD: "/somewhere/else/entirely" });
  expect(secrets).toEqual(values);
  const key = values.AWS_SECRET_ACCESS_KEY;
  expect(mask(`a ${key.slice(0, -1)}… and …${key.slice(3)}`, secrets)).toBe(
    "a [secret:AWS_SECRET_ACCESS_KEY]… and …[secret:AWS_SECRET_ACCESS_KEY]",
  );
});
