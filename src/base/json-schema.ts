/** JSON Schemas that users write. `ajv` loads on first use. */
import type { AnySchema, ErrorObject, Options, ValidateFunction } from "ajv";
import { Failure, messageOf } from "./errors.ts";
import { isObject } from "./json.ts";
import { listOf, oneLine } from "./text.ts";

const PROBLEMS_MAX = 5;
const OPTIONS: Options = { allErrors: true, strict: false, validateFormats: false, logger: false, ownProperties: true };

async function compilerFor(draft: unknown): Promise<import("ajv/dist/core.js").default> {
  const name = String(draft ?? "2020-12");
  if (name.includes("2020-12")) return new (await import("ajv/dist/2020.js")).Ajv2020(OPTIONS);
  if (name.includes("2019-09")) return new (await import("ajv/dist/2019.js")).Ajv2019(OPTIONS);
  if (name.includes("draft-07")) return new (await import("ajv")).Ajv(OPTIONS);
  throw new Error(`its $schema, ${oneLine(name, 80)}, is not draft 07, 2019-09 or 2020-12`);
}

function describe({ instancePath, keyword, params, message }: ErrorObject, whole: string): string {
  const place = instancePath ? oneLine(instancePath, 120) : whole;
  const extra = params.additionalProperty ?? params.unevaluatedProperty;
  if (extra !== undefined) return `${place} must not have the property "${oneLine(extra, 60)}"`;
  if (keyword !== "enum" && keyword !== "const") return `${place} ${message}`;
  const allowed: unknown[] = params.allowedValues ?? [params.allowedValue];
  return `${place} must be ${allowed.length > 1 ? "one of " : ""}${listOf(allowed.map((each) => JSON.stringify(each)))}`;
}

function describeAll(errors: ErrorObject[], whole: string, problemsMax: number): string {
  const problems = [...new Set(errors.map((error) => describe(error, whole)))];
  const more = problems.length - problemsMax;
  return problems.slice(0, problemsMax).join("; ") + (more > 0 ? `; and ${more} more` : "");
}

async function compile(schema: unknown): Promise<ValidateFunction> {
  if (!isObject(schema) && typeof schema !== "boolean")
    throw new Error('it must be an object, such as {"type": "object"}');
  // People spell a draft's address in several ways. With $async, ajv would answer with a promise, which is truthy.
  const { $schema, $async: _, ...rest } = isObject(schema) ? schema : ({} as Record<string, unknown>);
  const body: AnySchema = isObject(schema) ? rest : schema;
  const ajv = await compilerFor($schema);
  if (!ajv.validateSchema(body)) throw new Error(describeAll(ajv.errors?.slice(0, 1) ?? [], "it", 1));
  return ajv.compile(body);
}

/** Gives a function that says what is wrong with a value, if anything is. A $ref is never fetched. */
export async function compileSchema(schemaText: string): Promise<(value: unknown) => string | undefined> {
  let validate: ValidateFunction;
  try {
    validate = await compile(JSON.parse(schemaText.replace(/^\ufeff/, "")));
  } catch (error) {
    const isRemote = error instanceof Error && "missingRef" in error && !String(error.missingRef).startsWith("#");
    const next = isRemote ? "Nothing is fetched, so put what it refers to under $defs" : "Correct it and try again";
    const what = error instanceof SyntaxError && /JSON/.test(error.message) ? "valid JSON" : "a valid JSON Schema";
    throw new Failure("usage", `The schema is not ${what}: ${oneLine(messageOf(error), 300)}. ${next}.`);
  }
  return (value) => {
    try {
      if (validate(value)) return undefined;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      return "The JSON cannot be checked, because it is nested too deeply or the schema refers to itself without end.";
    }
    return `The JSON does not fit the schema: ${describeAll(validate.errors ?? [], "the value", PROBLEMS_MAX)}.`;
  };
}
