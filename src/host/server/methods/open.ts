/** Methods that start, open, fork and close sessions. */

import * as z from "zod/mini";
import { removeTree } from "../../../base/remove.ts";
import { History } from "../../../log/history.ts";
import type { LogPlace } from "../../../log/record.ts";
import { isInProgress } from "../../../log/state.ts";
import { isStrict } from "../../../policy/ruling.ts";
import type { Equipment, Opened } from "../../../protocol/methods.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { placeOf, SESSION_ID, summarise } from "../../catalog.ts";
import { fork } from "../../fork.ts";
import { catchUp, promptAgain } from "../catch-up.ts";
import { describeOpened, sessionInfo } from "../describe.ts";
import { checkEquipment, equipment } from "../equipment.ts";
import type { Host } from "../host.ts";
import type { LoadedSession } from "../loaded.ts";
import type { OpenRequest } from "../platform.ts";
import { requireCursor } from "../view/cursors.ts";
import { approvalMode, requireWithinCeiling } from "./access.ts";
import { type CallContext, type Handlers, inSession } from "./method.ts";

const flag = (): z.ZodMiniOptional<z.ZodMiniBoolean> => z.optional(z.boolean());
const folder = (): z.ZodMiniOptional<z.ZodMiniString<string>> =>
  z.optional(z.string().check(z.regex(/^\/[^\0]{0,4096}$/, "must be an absolute path")));
const excluded = (excludeItems: boolean | undefined): string | undefined => (excludeItems ? "excluded" : undefined);

function endOfTurn(place: LogPlace, turnId: string): number {
  const history = new History(place);
  for (const { type, seq } of history) if (type === "turn.ended" && history.state.turn?.id === turnId) return seq;
  throw new ProtocolError("forkBoundaryInvalid", `This session has no finished turn ${turnId}.`);
}

function requireUnused(host: Host, id: string): void {
  if (host.exists(id))
    throw new ProtocolError(
      "commandRejected",
      `Session ${id} exists. Resume it, or choose another id.`,
      "session_id_conflict",
    );
}

/** The caller hears all that happens from the first moment, but only after its reply. */
async function load(context: CallContext, request: OpenRequest, given: Equipment): Promise<LoadedSession> {
  const { host, connection } = context;
  const { id, isNew } = request;
  const { servers, tools } = await checkEquipment(connection, id, given);
  await host.closed(id);
  if (isNew) requireUnused(host, id);
  const endsLeftovers = !connection.has("divisiRecovery") && !host.platform.background;
  const wasWatching = connection.watches(id);
  context.replyFirst(id);
  if (!wasWatching) connection.watch(id);
  try {
    const loaded = await host.load({ ...request, servers, endsLeftovers });
    if (servers && !Bun.deepEquals(servers, loaded.request.servers))
      throw new ProtocolError(
        "commandRejected",
        `Session ${id} is already loaded with other MCP servers. Close it with divisi/session/close first.`,
        "session_already_loaded",
      );
    if (tools) loaded.session.lend("client", tools);
    connection.offerAnswers(id, given.divisiAnswers);
    return loaded;
  } catch (error) {
    if (!wasWatching) connection.unwatch(id);
    throw error;
  }
}

/** Without a last turn, it takes all but a turn that is running. */
async function forkOf(
  context: CallContext,
  sessionId: string,
  {
    lastTurnId,
    excludeItems,
    side,
    ...given
  }: Equipment & { lastTurnId?: string; excludeItems?: boolean; side?: true },
): Promise<Opened> {
  const { host, connection, commandId } = context;
  const source = host.stored(sessionId);
  const id = host.idFor(commandId);
  await checkEquipment(connection, id, given);
  requireUnused(host, id);
  const live = host.find(sessionId);
  const turn = live?.state.turn;
  const beforeRunning = isInProgress(turn) ? turn.seq - 1 : undefined;
  const seq = lastTurnId === undefined ? beforeRunning : endOfTurn(source, lastTurnId);
  await fork(source, placeOf(host.platform.folders, id), {
    id,
    time: Date.now(),
    point: seq === undefined ? undefined : { seq },
    worktree: false,
    origin: { command: commandId, whole: lastTurnId === undefined || undefined, side },
  });
  const { approvalMode: mode, setup } = live?.state ?? {};
  const approvalMode = isStrict(mode) ? mode : undefined;
  const request = { id, isNew: false, folder: setup?.folder, model: live?.team().model ?? undefined, approvalMode };
  await load(context, request, given).catch(async (error) => {
    if (!host.find(id)) await removeTree(placeOf(host.platform.folders, id).folder);
    throw error;
  });
  connection.watchFromHere(id, "live");
  const opened = await describeOpened(host, id, excluded(excludeItems));
  host.publish({ method: "session/started", params: { session: opened.session } });
  return opened;
}

/** A client that repeats the command, as after losing its connection, expects to be watching what it made. */
async function rejoin({ session }: Pick<Opened, "session">, given: object, context: CallContext): Promise<void> {
  const { sessionId: id } = session;
  if (context.connection.watches(id) || !context.host.exists(id)) return;
  // The reply must be the first one's. The next command will say what is wrong.
  await load(context, { id, isNew: false }, given).catch(() => {});
}

export const OPEN_METHODS: Handlers<
  `session/${"start" | "resume" | "read" | "fork" | "sideChat"}` | "divisi/session/close"
> = {
  "session/start": {
    isCommand: true,
    onRepeat: rejoin,
    params: () =>
      z.object({
        ...equipment(),
        sessionId: z.optional(z.string().check(z.regex(SESSION_ID))),
        workspaceRoot: folder(),
        // It may be a restriction, which must not be dropped in silence.
        permissionProfile: z.optional(
          z.never("is not supported. Use approvalMode, or the flags --disable-write and --disable-shell"),
        ),
        providerId: z.nullish(z.string()),
        modelId: z.optional(z.string()),
        approvalMode: z.nullish(approvalMode()),
      }),
    async run({ sessionId, workspaceRoot, providerId, modelId, approvalMode, ...given }, context) {
      const { host, commandId } = context;
      const id = sessionId ?? host.idFor(commandId);
      if (approvalMode) await requireWithinCeiling(host, approvalMode);
      const model = await host.platform.nameModel(providerId ?? undefined, modelId);
      const request = { id, isNew: true, folder: workspaceRoot, model, approvalMode: approvalMode ?? undefined };
      const loaded = await load(context, request, given);
      await loaded.session.durable();
      const session = sessionInfo(host, id, summarise(loaded.state));
      context.connection.watchFromHere(id, "live");
      host.publish({ method: "session/started", params: { session } });
      return { session, viewCursor: loaded.cursor };
    },
  },
  "session/resume": {
    isCommand: true,
    isBulky: true,
    remembered: "never",
    params: () =>
      inSession({ ...equipment(), cursor: z.nullish(z.string()), excludeItems: flag(), divisiFolder: folder() }),
    async run({ sessionId: id, cursor, excludeItems, divisiFolder, ...given }, context) {
      const { host, connection } = context;
      host.stored(id);
      requireCursor(cursor || undefined, host.find(id)?.state.seq);
      const loaded = await load(context, { id, isNew: false, folder: divisiFolder }, given);
      requireCursor(cursor || undefined, loaded.state.seq);
      connection.watchFromHere(id, cursor ? "catchingUp" : "live");
      const pending = cursor ? undefined : promptAgain(loaded, connection);
      const opened = await describeOpened(host, id, cursor ? "cursorSuffix" : excluded(excludeItems));
      context.afterReply(
        pending ??
          (() =>
            catchUp(host, connection, id, cursor ?? "").catch(({ message: text }) =>
              connection.notify({ method: "divisi/warning", params: { sessionId: id, text } }),
            )),
      );
      return opened;
    },
  },
  "session/read": {
    isCommand: false,
    isBulky: true,
    params: () => inSession({ excludeItems: flag() }),
    run: ({ sessionId, excludeItems = true }, { host }) => describeOpened(host, sessionId, excluded(excludeItems)),
  },
  "session/fork": {
    isCommand: true,
    onRepeat: rejoin,
    isBulky: true,
    params: () =>
      inSession({ ...equipment(), cutPoint: z.optional(z.object({ lastTurnId: z.string() })), excludeItems: flag() }),
    run: ({ sessionId, cutPoint, ...rest }, context) => forkOf(context, sessionId, { ...rest, ...cutPoint }),
  },
  "session/sideChat": {
    isCommand: true,
    onRepeat: rejoin,
    isBulky: true,
    params: () => inSession({}),
    run: ({ sessionId }, context) => forkOf(context, sessionId, { side: true }),
  },
  "divisi/session/close": {
    isCommand: true,
    remembered: "inProcess",
    params: () => inSession({}),
    async run({ sessionId }, { host, connection, ack }) {
      if (host.platform.background) await host.leave(connection, sessionId);
      else await host.unload(sessionId, "idle");
      return ack;
    },
  },
};
