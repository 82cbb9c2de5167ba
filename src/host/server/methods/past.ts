/** Methods that show a session as it is now, or as it was at any record. None reads more of the log than it needs. */

import * as z from "zod/mini";
import { head } from "../../../base/text.ts";
import { loadState } from "../../../log/checkpoint.ts";
import type { Event } from "../../../log/schema.ts";
import { childNamed, isInProgress, type State } from "../../../log/state.ts";
import { stateAt } from "../../../log/waypoints.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import type { Item } from "../../../protocol/view.ts";
import { visiblePatch } from "../../../team/exhibits.ts";
import { requireChild } from "../../../team/tools.ts";
import { checkpointPathOf } from "../../catalog.ts";
import type { Host } from "../host.ts";
import type { LoadedSession } from "../loaded.ts";
import { bytesOf, clipItem, VIEW_BYTES_MAX } from "../view/clip.ts";
import { cursorAt, parseViewId } from "../view/cursors.ts";
import { PAGE_MAX, readLatest, readRecords, readTranscript } from "../view/history.ts";
import { teamOf } from "../view/team.ts";
import { type Handlers, inSession } from "./method.ts";

const PATCH_CHARS_MAX = 2_000_000;

const limit = (): z.ZodMiniNumber => z.int().check(z.gte(1), z.lte(PAGE_MAX));
const record = (): z.ZodMiniNumber => z.int().check(z.gte(1));

function stateOf({ session, state, view }: LoadedSession, at: number | undefined): Readonly<State> {
  return at === undefined || at >= view.seq ? state : stateAt(session.place, at);
}

/** The last record that clients may know of, and the state about then. */
function latestOf(host: Host, session: string): { seq: number; state: Readonly<State> } {
  const loaded = host.find(session);
  const state =
    loaded?.state ?? loadState(host.stored(session), checkpointPathOf(host.platform.folders, session)).state;
  return { seq: loaded?.view.seq ?? state.seq, state };
}

export const PAST_METHODS: Handlers<`divisi/${"transcript" | "diff" | "overview" | "check/output" | "events"}`> = {
  "divisi/transcript": {
    isCommand: false,
    isBulky: true,
    params: () => inSession({ limit: limit(), at: z.optional(z.union([record(), z.literal("latest")])) }),
    async run({ sessionId, limit, at }, { host }) {
      const view = parseViewId(sessionId);
      const place = host.stored(view.session);
      const { seq, state } = latestOf(host, view.session);
      const upTo = typeof at === "number" ? Math.min(at, seq) : seq;
      // Taken now, so that the events after the cursor extend them.
      const announcer = typeof at === "number" ? undefined : host.find(view.session)?.view;
      const [streaming, viewCursor] = [announcer?.streams.itemsOf(view.agent) ?? [], announcer?.cursor];
      const spawned = childNamed(state, view.agent)?.spawned ?? 0;
      const { items, omitted } = await (at === undefined
        ? readTranscript(place, view, limit, { upTo })
        : readLatest(place, view, limit, { upTo, after: spawned < upTo ? Math.max(0, spawned - 1) : 0 }));
      const all = [...items, ...streaming].map(clipItem);
      let bytes = 0;
      const isOverflowing = (item: Item): boolean => {
        bytes += bytesOf(item);
        return bytes > VIEW_BYTES_MAX;
      };
      const firstFitting = all.findLastIndex(isOverflowing) + 1;
      return {
        items: all.slice(firstFitting),
        omitted: omitted + firstFitting,
        viewCursor: viewCursor ?? cursorAt(upTo),
      };
    },
  },
  "divisi/diff": {
    isCommand: false,
    isBulky: true,
    params: () => inSession({ subagentId: z.optional(z.string()), at: z.optional(record()) }),
    async run({ sessionId, subagentId, at }, { host, connection }) {
      const loaded = host.loaded(sessionId);
      const state = stateOf(loaded, at);
      const { workspaces } = loaded.session.services;
      const child = subagentId === undefined ? undefined : requireChild(state, subagentId);
      const [base, tree] = child ? [child.landedFrom ?? child.base, child.tree] : [state.firstTree, state.lead.tree];
      if (!base || !tree) return { patch: "" };
      // A link shows no more than a model would be shown.
      const patch = await (connection.visitor
        ? visiblePatch(loaded.session, workspaces.home().view, { base, tree })
        : workspaces.trees.patch(base, tree));
      return {
        patch:
          patch.length > PATCH_CHARS_MAX ? `${head(patch, PATCH_CHARS_MAX)}\n[The rest is too long to show.]` : patch,
      };
    },
  },
  "divisi/overview": {
    isCommand: false,
    isBulky: true,
    params: () => inSession({ at: z.optional(record()) }),
    run({ sessionId, at }, { host }) {
      const loaded = host.loaded(sessionId);
      const state = stateOf(loaded, at);
      const { turn, approvalMode = "onRequest", roles, time = 0, chronicle } = state;
      const then = { busy: isInProgress(turn), approvalMode, model: roles.lead?.model ?? null, effort: null };
      const { spans, spend, checks } = structuredClone(chronicle);
      return {
        record: Math.min(state.seq, loaded.view.seq),
        lastRecord: loaded.view.seq,
        timeMs: time,
        team: state === loaded.state ? loaded.team() : teamOf(state, then),
        spans,
        spend,
        checks: checks.flatMap(({ seq, time: timeMs, ms: durationMs, ...check }) =>
          seq > loaded.view.seq ? [] : { ...check, record: seq, timeMs, durationMs },
        ),
      };
    },
  },
  "divisi/check/output": {
    isCommand: false,
    isBulky: true,
    params: () => inSession({ record: record() }),
    run({ sessionId, record: seq }, { host }) {
      const [event] = readRecords(host.stored(sessionId), seq - 1, seq);
      if (event?.type === "check.ran") return { text: event.output };
      throw new ProtocolError("notFound", `Record ${seq} is not a check. divisi/overview lists those that are.`);
    },
  },
  "divisi/events": {
    isCommand: false,
    isBulky: true,
    params: () => inSession({ after: z.optional(z.int().check(z.gte(0))), limit: limit() }),
    run({ sessionId, after, limit }, { host }) {
      const { seq, state } = latestOf(host, sessionId);
      const events: Event[] = [];
      let bytes = 0;
      for (const event of readRecords(host.stored(sessionId), after ?? (state.turn?.seq ?? seq + 1) - 1, seq)) {
        const fitting = bytesOf(event) > VIEW_BYTES_MAX && "images" in event ? { ...event, images: undefined } : event;
        bytes += bytesOf(fitting);
        if (events.length === limit || (events.length > 0 && bytes > VIEW_BYTES_MAX)) return { events, hasMore: true };
        events.push(fitting);
      }
      return { events, hasMore: false };
    },
  },
};
