import { parseAllDocuments } from "yaml";
import { problemAt, type Verdict } from "./verdict.ts";

/** This parser is the slowest of them. */
const TEXT_CHARS_MAX = 100_000;
/** Helm, Jinja and ERB make YAML out of what is not yet YAML. GitHub's ${{ }} is plain text to a parser. */
const TEMPLATE = /(?<!\$)\{\{|\{%|\{#|<%|^ *[\w.-]+: @[\w.-]+@/m;
/** Rules of the standard that libyaml, and so most programs, do not enforce. */
const PEDANTRY = /sufficiently indented|Missing closing .quote|Comments must be separated|directives-end/;

export function readYaml(text: string): Verdict {
  if (text.length > TEXT_CHARS_MAX || TEMPLATE.test(text)) return "unknown";
  const documents = parseAllDocuments(text, {
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: "silent",
    schema: "failsafe",
  });
  const errors = documents.flatMap((document) => document.errors).sort((a, b) => a.pos[0] - b.pos[0]);
  const [first] = errors;
  if (!first) return "valid";
  if (errors.some(({ code, message }) => code === "RESOURCE_EXHAUSTION" || PEDANTRY.test(message))) return "unknown";
  return problemAt(text, first.pos[0], first.message);
}
