/** Writes the settings' JSON Schemas and their reference page. Run it with `npm run settings`. */
import { join } from "node:path";
import { ADMIN_SETTINGS, SETTINGS } from "../../src/settings/schema.ts";
import { DESCRIPTIONS } from "./descriptions.ts";
import { jsonSchemaOf, keysOf, type Schema } from "./json-schema.ts";
import { referenceOf } from "./reference.ts";

const ROOT = join(import.meta.dir, "../..");

/** By path from the checkout's top. */
export function generate(): Record<string, Schema | string> {
  const own = jsonSchemaOf(SETTINGS, "Divisi settings", DESCRIPTIONS);
  const admin = jsonSchemaOf(ADMIN_SETTINGS, "Divisi settings of an administrator", DESCRIPTIONS);
  const properties = Object.fromEntries(
    Object.entries(admin.properties ?? {}).map(([key, schema]) => [
      key,
      Bun.deepEquals(schema, own.properties?.[key])
        ? { $ref: `settings.schema.json#/properties/${encodeURIComponent(key)}` }
        : schema,
    ]),
  );
  return {
    "schemas/settings.schema.json": own,
    "schemas/admin-settings.schema.json": { ...admin, properties },
    "docs/settings-reference.md": referenceOf([...keysOf(own), ...keysOf(admin)]),
  };
}

if (import.meta.main) {
  for (const [path, content] of Object.entries(generate()))
    await Bun.write(join(ROOT, path), typeof content === "string" ? content : JSON.stringify(content));
  await Bun.$`node_modules/.bin/biome format --write schemas docs/settings-reference.md`.cwd(ROOT).quiet();
}
