/** The method that finds sessions. */
import { resolve } from "node:path";
import * as z from "zod/mini";
import type { SessionFilter } from "../../../protocol/methods.ts";
import { listSessions, type SessionEntry } from "../../catalog.ts";
import { sessionInfo } from "../describe.ts";
import type { Handlers } from "./method.ts";

const LISTED_MAX = 1000;

const words = (): z.ZodMiniType<string[]> => z.array(z.string()).check(z.maxLength(LISTED_MAX));

function passes(entry: SessionEntry, { sessionId, text }: SessionFilter = {}): boolean {
  const has = (word: string): boolean =>
    text?.fields.some((field) => entry[field]?.toLowerCase().includes(word.toLowerCase())) ?? true;
  return (
    (sessionId?.anyOf.includes(entry.id) ?? true) &&
    (text?.allOf?.every(has) ?? true) &&
    (text?.anyOf?.some(has) ?? true)
  );
}

export const LIST_METHODS: Handlers<"session/list"> = {
  "session/list": {
    isCommand: false,
    isBulky: true,
    params: () =>
      z.object({
        workspaceRoot: z.optional(z.string()),
        cursor: z.nullish(z.string().check(z.regex(/^\d{1,9}$/))),
        limit: z.optional(z.int().check(z.gte(1), z.lte(LISTED_MAX))),
        updatedAfter: z.optional(z.iso.datetime({ offset: true })),
        filter: z.optional(
          z.object({
            sessionId: z.optional(z.object({ anyOf: words() })),
            text: z.optional(
              z.object({
                fields: z.array(z.enum(["name", "title"])),
                allOf: z.optional(words()),
                anyOf: z.optional(words()),
              }),
            ),
          }),
        ),
      }),
    async run({ workspaceRoot, cursor, limit = 50, updatedAfter, filter }, { host, connection }) {
      const elsewhere = (await host.platform.supervision?.sessions()) ?? [];
      const skipped = Number(cursor ?? 0);
      const real = workspaceRoot && host.platform.realFolder(resolve(host.platform.folder, workspaceRoot));
      const matching = listSessions(host.platform.folders).filter(
        (entry) =>
          entry.id === (connection.visitor?.session ?? entry.id) &&
          (real === undefined || entry.folder === real) &&
          (updatedAfter === undefined || Date.parse(entry.updatedAt) > Date.parse(updatedAfter)) &&
          passes(entry, filter),
      );
      const entries = [...matching.drop(skipped).take(limit + 1)];
      return {
        sessions: entries
          .slice(0, limit)
          .map(
            (entry) => elsewhere.find(({ sessionId }) => sessionId === entry.id) ?? sessionInfo(host, entry.id, entry),
          ),
        nextCursor: entries.length > limit ? String(skipped + limit) : null,
        appliedFilter: filter,
      };
    },
  },
};
