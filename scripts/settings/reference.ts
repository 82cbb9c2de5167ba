/** The page that lists every setting. */
import { pathOf, SECTIONS, type Section } from "./descriptions.ts";
import type { Key, Schema } from "./json-schema.ts";

const HEAD = `# Settings reference

<!-- Written by \`npm run settings\`. Change scripts/settings/descriptions.ts, and not this page. -->

Every key of a settings file. [Settings](settings.md) says where the files are, and which outranks which.`;

/** A limit this high is there to catch slips, and tells a reader nothing. */
const SHOWN_MAX = 500_000;

function rangeOf({ minimum, exclusiveMinimum, maximum = Infinity }: Schema): string {
  if (minimum === undefined) return exclusiveMinimum === undefined ? "" : ` over ${exclusiveMinimum}`;
  const [least, most] = [minimum, maximum].map((bound) => bound.toLocaleString("en"));
  return maximum > SHOWN_MAX ? ` from ${least}` : ` from ${least} to ${most}`;
}

function typesOf(schema: Schema): string[] {
  if (schema.anyOf) return schema.anyOf.flatMap(typesOf);
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => `\`${value}\``);
  if (schema.type !== "array") return [`${schema.type}${rangeOf(schema)}`];
  const items = schema.items as Schema;
  const most = schema.maxItems ? `up to ${schema.maxItems} ` : "";
  return [`list of ${most}${items.enum ? typesOf(items).join(", ") : `${items.type}s`}`];
}

function row(cells: string[]): string {
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
}

function sectionOf({ title, intro, under, keys }: Section, all: Key[]): string {
  const rows = Object.entries(keys).map(([key, [meaning, byDefault = ""]]) => {
    const found = all.filter(({ path }) => path === pathOf(under?.[0] ?? "", key));
    if (found.length === 0)
      throw new Error(`${key} is not a setting. Remove it from "${title}" in scripts/settings/descriptions.ts.`);
    const types = new Set(found.flatMap(({ schema }) => typesOf(schema)));
    return row([
      `\`${key}\``,
      [...types].join(", "),
      found.some(({ isRequired }) => isRequired) ? "required" : byDefault,
      meaning,
    ]);
  });
  const place = under && `The keys of ${under.map((path) => `\`${path}\``).join(", ")}.`;
  const table = [row(["Key", "Value", "Default", "Meaning"]), row(["---", "---", "---", "---"]), ...rows].join("\n");
  return [`## ${title}`, [place, intro].filter(Boolean).join("\n"), table].filter(Boolean).join("\n\n");
}

export function referenceOf(keys: Key[]): string {
  return `${[HEAD, ...SECTIONS.map((section) => sectionOf(section, keys))].join("\n\n")}\n`;
}
