/** The settings as JSON Schema, from the validators that Divisi itself uses. */
import * as z from "zod/mini";
import { AGE, MOMENT, NOT_A_PATH, SUBJECTS } from "../../src/settings/access-schema.ts";
import { flag, text } from "../../src/settings/fields.ts";
import { HOOK_EVENTS } from "../../src/settings/hooks.ts";
import { FOREIGN_KEYS, HTTP_SERVER, STDIO_SERVER } from "../../src/settings/servers.ts";
import { type Description, pathOf } from "./descriptions.ts";

export type Schema = z.core.JSONSchema.BaseSchema;

export interface Key {
  path: string;
  schema: Schema;
  isRequired: boolean;
}

/** Hooks have no validator, since src/settings/hooks.ts keeps what it can of a faulty one. This is a sound one. */
const HOOK = z.looseObject({
  type: z.optional(z.literal("command")),
  command: text,
  args: z.optional(z.array(z.string())),
  timeout: z.optional(z.number().check(z.positive())),
  if: z.optional(z.string()),
  async: flag,
  guard: flag,
  sandbox: flag,
});

/** Divisi checks these entry by entry, after the rest of the file. */
const ENTRIES = {
  mcpServers: z.optional(z.record(z.string(), z.union([STDIO_SERVER, HTTP_SERVER]))),
  hooks: z.optional(
    z.partialRecord(
      z.enum(HOOK_EVENTS),
      z.array(z.looseObject({ matcher: z.optional(z.string()), hooks: z.array(HOOK) })),
    ),
  ),
};

/** A `z.refine` is code, which zod cannot translate. Each is said again here, by the paths that have it. */
const REFINEMENTS: [paths: RegExp, keywords: Schema][] = [
  [/^rules\.\w+\[]$/, { oneOf: SUBJECTS.map((key) => ({ required: [key] })), dependencies: { outside: ["command"] } }],
  [/^rules\.\w+\[]\.(path|write)$/, { not: { pattern: NOT_A_PATH.source } }],
  [/^grants\.NAME\.(records|arguments)\[]$/, { minProperties: 2 }],
  [/^grants\.NAME\.records\[]\.(since|until)$/, { pattern: `${AGE.source}|${MOMENT.source}` }],
  [/^grants\.NAME\.expires$/, { pattern: MOMENT.source }],
  [/^grants\.NAME\.patterns\[]$/, { minLength: 1 }],
  [
    /^audit$/,
    {
      dependencies: {
        requireCollector: {
          anyOf: [{ required: ["collector"] }, { properties: { requireCollector: { const: false } } }],
        },
      },
    },
  ],
];

/** JSON Schema has no `i` flag. */
function caseless(source: string): string {
  return source.replace(/\\.|\[(?:\\.|[^\]])*]|[a-z]/g, (part) => {
    if (part.startsWith("[")) return part.replace(/[a-z]-[a-z]/g, (range) => range + range.toUpperCase());
    return part.startsWith("\\") ? part : `[${part}${part.toUpperCase()}]`;
  });
}

const subschema = (value: unknown): Schema[] => (typeof value === "object" && value ? [value as Schema] : []);
const ANY_NAME: Record<string, string> = { hooks: "EVENT", "providers.NAME.models": "ID" };

/** `schema` and all that lies within it. Each choice of a union has the union's path. */
function within(schema: Schema, path: string): [path: string, schema: Schema][] {
  return [
    [path, schema],
    ...Object.entries(schema.properties ?? {}).flatMap(([key, each]) => within(each as Schema, pathOf(path, key))),
    ...subschema(schema.additionalProperties).flatMap((each) => within(each, pathOf(path, ANY_NAME[path] ?? "NAME"))),
    ...subschema(schema.items).flatMap((each) => within(each, `${path}[]`)),
    ...(schema.anyOf ?? []).flatMap((each) => within(each, path)),
  ];
}

export function keysOf(root: Schema): Key[] {
  return within(root, "").flatMap(([path, { properties = {}, required = [] }]) =>
    Object.entries(properties).map(([key, schema]) => ({
      path: pathOf(path, key),
      schema: schema as Schema,
      isRequired: required.includes(key),
    })),
  );
}

function inPlainText([meaning, byDefault]: Description): string {
  const sentence = meaning.endsWith(".") ? meaning : `${meaning}.`;
  return `${sentence}${byDefault ? ` Default: ${byDefault}.` : ""}`.replace(/\[([^[\]]+)]\([^)]+\)/g, "$1");
}

/** Throws if a key has no description, or a refinement no translation. */
export function jsonSchemaOf(
  file: z.ZodMiniObject,
  title: string,
  descriptions: ReadonlyMap<string, Description>,
): Schema {
  const converted = z.toJSONSchema(z.extend(file, ENTRIES), {
    target: "draft-7",
    override: ({ zodSchema, jsonSchema }) => {
      for (const check of zodSchema._zod.def.checks ?? []) {
        const { check: kind, pattern } = check._zod.def as { check: string; pattern?: RegExp };
        if (kind === "custom") jsonSchema.isRefined = true;
        if (pattern?.ignoreCase) jsonSchema.pattern = caseless(pattern.source);
      }
      // zod names a format of its own for `startsWith`, beside the pattern that says the same.
      if (jsonSchema.pattern) delete jsonSchema.format;
    },
  });
  // The copy parts the objects that zod shares between keys.
  const { $schema, ...root }: Schema = JSON.parse(JSON.stringify(converted));
  for (const { path, schema } of keysOf(root)) {
    const description = descriptions.get(path);
    if (!description)
      throw new Error(`The setting ${path} has no description. Add one to scripts/settings/descriptions.ts.`);
    schema.description = inPlainText(description);
  }
  for (const [path, schema] of within(root, "")) {
    if (path === "mcpServers.NAME" && schema.properties)
      schema.patternProperties = { [`^(${FOREIGN_KEYS.join("|")})$`]: {} };
    if (!schema.isRefined) continue;
    const keywords = REFINEMENTS.find(([paths]) => paths.test(path))?.[1];
    if (!keywords)
      throw new Error(
        `The refinement of ${path} is not in the schema. Add it to REFINEMENTS in scripts/settings/json-schema.ts.`,
      );
    delete schema.isRefined;
    Object.assign(schema, keywords);
  }
  return { $schema, title, allowComments: true, allowTrailingCommas: true, ...root };
}
