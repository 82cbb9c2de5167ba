/** Methods that ask about the project that a session works in. */
import * as z from "zod/mini";
import { askAtlas } from "../../../agent/atlas-tools.ts";
import { hasUnmergedWork, keepsNothing, LEAD } from "../../../log/state.ts";
import { type Handlers, inSession, plainText } from "./method.ts";

export const PROJECT_METHODS: Handlers<`divisi/${"worktrees" | "mergeQueue" | "atlas"}`> = {
  "divisi/worktrees": {
    isCommand: false,
    params: () => inSession({}),
    run({ sessionId }, { host }) {
      const { open, state } = host.loaded(sessionId);
      const paths = open.worktrees();
      const { leadBranch } = state;
      const owners = [
        ...(leadBranch
          ? [{ owner: LEAD, branch: leadBranch.branch, unmerged: leadBranch.tree !== leadBranch.base }]
          : []),
        ...state.children
          .filter((child) => paths.has(child.name) || !keepsNothing(child))
          .map((child) => ({ owner: child.name, branch: child.result?.branch, unmerged: hasUnmergedWork(child) })),
      ];
      return {
        worktrees: owners.map((each) => ({
          ...each,
          branch: each.branch ?? null,
          path: paths.get(each.owner) ?? null,
        })),
      };
    },
  },
  "divisi/mergeQueue": {
    isCommand: false,
    params: () => inSession({}),
    run: ({ sessionId }, { host }) => ({ entries: host.loaded(sessionId).team().mergeQueue }),
  },
  "divisi/atlas": {
    isCommand: false,
    params: () =>
      inSession({
        ask: z.enum(["find", "map", "outline", "symbol", "impact", "split"]),
        targets: z.optional(z.array(plainText().check(z.maxLength(100_000))).check(z.maxLength(200))),
        pattern: z.optional(plainText().check(z.maxLength(10_000))),
        parts: z.optional(z.int().check(z.gte(1), z.lte(256))),
      }),
    run: async ({ sessionId, ...question }, { host }) => ({
      text: await askAtlas(host.loaded(sessionId).session, question),
    }),
  },
};
