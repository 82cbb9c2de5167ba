/** The pieces that settings are made of. */
import * as z from "zod/mini";

export const text = z.string().check(z.regex(/\S/, "must not be empty"));
export const texts = z.optional(z.array(text));
export const flag = z.optional(z.boolean());
export const dictionary = z.optional(z.record(z.string(), z.string()));
export const seconds = z.optional(z.number().check(z.positive(), z.lte(7 * 24 * 3600)));
export const webAddress = z.string().check(z.regex(/^https?:\/\/\S+$/i, "must be an http or https URL"));

export function whole(least: number, most: number): z.ZodMiniOptional<z.ZodMiniNumber> {
  return z.optional(z.int().check(z.gte(least), z.lte(most)));
}
