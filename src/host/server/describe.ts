/** What a client is told about a session when it lists, opens or reads one. */
import { readHeader } from "../../log/reader.ts";
import { type Header, logPath } from "../../log/record.ts";
import { childNamed, isActive, LEAD, type State } from "../../log/state.ts";
import type { Opened } from "../../protocol/methods.ts";
import { ProtocolError } from "../../protocol/rpc.ts";
import type { SessionInfo } from "../../protocol/view.ts";
import { activeAtOf, placeOf, type Summary, storedState, summarise } from "../catalog.ts";
import { pendingRequests } from "./catch-up.ts";
import type { Host } from "./host.ts";
import type { LoadedSession } from "./loaded.ts";
import { bytesOf, clipItem, VIEW_BYTES_MAX } from "./view/clip.ts";
import { cursorAt, parseViewId, viewIdOf } from "./view/cursors.ts";
import { readLatest } from "./view/history.ts";
import { splitModel, turnEndOf } from "./view/shapes.ts";

const INLINE_ITEMS_MAX = 2000;

export function sessionInfo(
  host: Host,
  sessionId: string,
  { folder, title, name, turns = 0, ...summary }: Summary,
): SessionInfo {
  const place = placeOf(host.platform.folders, sessionId);
  const loaded = host.find(sessionId);
  const updatedMs = activeAtOf(place) ?? Date.now();
  let header: Partial<Header> = {};
  try {
    header = readHeader(place).header;
  } catch {
    // A log that is still being made, or cannot be read, is described from its summary alone.
  }
  const source = header.forkedFrom;
  const origin = source && {
    sessionId: source.session,
    commandId: source.command ?? "",
    cutCursor: cursorAt(source.seq),
  };
  const model = loaded?.session.services.model().name ?? summary.model;
  const mode = loaded?.state.approvalMode;
  return {
    sessionId,
    ...(loaded?.status ?? { status: "notLoaded" }),
    activeTurnId: loaded?.runningTurn ?? null,
    turnCount: turns,
    path: host.platform.isEphemeral && loaded ? "" : logPath(place),
    createdAt: new Date(header.time ?? updatedMs).toISOString(),
    updatedAt: new Date(updatedMs).toISOString(),
    workspaceRoot: folder || null,
    ...(model ? splitModel(model) : { providerId: null, modelId: null }),
    forkedFrom: origin && !source.side ? { ...origin, cutExplicit: !source.whole } : null,
    sideFrom: source?.side ? origin : undefined,
    approvalMode: mode && {
      mode,
      source: mode === loaded?.state.setup?.approvalMode ? "startup" : "approvalReconfigure",
      lastCommandId: null,
    },
    name,
    title,
  };
}

function childInfo(parent: SessionInfo, state: Readonly<State>, name: string): SessionInfo {
  const child = childNamed(state, name);
  const isAtWork = child && isActive(child) && parent.activeTurnId !== null;
  return {
    ...parent,
    sessionId: viewIdOf({ session: parent.sessionId, agent: name }),
    kind: "subagent",
    parentSessionId: parent.sessionId,
    status: isAtWork ? "running" : parent.status === "notLoaded" ? "notLoaded" : "idle",
    activeTurnId: isAtWork ? parent.activeTurnId : null,
    forkedFrom: null,
    sideFrom: undefined,
    attention: undefined,
    name,
    title: undefined,
  };
}

function pointersOf(loaded: LoadedSession): Opened["pendingRequests"] {
  const { approvals, userInputs } = pendingRequests(loaded);
  return [
    ...approvals.map(({ approvalId, viewCursor }) => ({ kind: "approval" as const, approvalId, viewCursor })),
    ...userInputs.map(({ userInputId, viewCursor }) => ({ kind: "userInput" as const, userInputId, viewCursor })),
  ];
}

/** As of the moment that it is called. `withoutItems` is the reason for leaving the history out. */
export async function describeOpened(host: Host, viewId: string, withoutItems: string | undefined): Promise<Opened> {
  const view = parseViewId(viewId);
  const { session: id, agent } = view;
  const place = host.stored(id);
  const loaded = host.find(id);
  const state = loaded?.state ?? storedState(host.platform.folders, id);
  const seq = loaded?.view.seq ?? state.seq;
  const own = sessionInfo(host, id, summarise(state));
  const now = {
    session: agent === LEAD ? own : childInfo(own, state, agent),
    viewCursor: cursorAt(seq),
    pendingRequests: loaded && agent === LEAD ? pointersOf(loaded) : [],
    lastTurn: agent === LEAD ? turnEndOf(state) : undefined,
  };
  const streaming = loaded?.view.streams.itemsOf(agent) ?? [];
  // A child that has been forgotten is still in the log.
  const isKnown = agent === LEAD || childNamed(state, agent) !== undefined;
  const transcript =
    withoutItems && isKnown ? undefined : await readLatest(place, view, INLINE_ITEMS_MAX, { upTo: seq });
  if (!isKnown && transcript?.items.length === 0)
    throw new ProtocolError("sessionNotFound", `Session ${id} has no child "${agent}".`);
  const all = !withoutItems && transcript?.omitted === 0 ? [...transcript.items, ...streaming].map(clipItem) : null;
  const items = all && bytesOf(all) <= VIEW_BYTES_MAX ? all : null;
  const noneReason = items ? undefined : (withoutItems ?? "historyBudget");
  return { ...now, history: { mode: items ? "inline" : "none", items, snapshot: null, noneReason } };
}
