/** Methods that start, steer and stop turns. */

import * as z from "zod/mini";
import { LEAD } from "../../../log/state.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { EFFORT_TIERS, type InputPart } from "../../../protocol/view.ts";
import { isUnfinished } from "../../session.ts";
import type { Input, LoadedSession } from "../loaded.ts";
import { type Handler, type Handlers, inSession } from "./method.ts";
import { promptOf } from "./skill.ts";

/** Of base64. The strictest provider refuses more. */
const IMAGE_CHARS_MAX = 5 * 1024 * 1024;
const PARTS_MAX = 20;

const input = (): z.ZodMiniType<InputPart[]> =>
  z
    .array(
      z.discriminatedUnion("type", [
        z.object({ type: z.literal("text"), text: z.string() }),
        z.object({ type: z.literal("skill"), selector: z.string(), arguments: z.optional(z.string()) }),
        z.object({
          type: z.literal("image"),
          mediaType: z.enum(["image/png", "image/jpeg", "image/gif", "image/webp"], "must be PNG, JPEG, GIF or WebP"),
          base64Data: z
            .string()
            .check(
              z.maxLength(IMAGE_CHARS_MAX, "is too long: an image may be 3.9 MB at most"),
              z.regex(/^[A-Za-z0-9+/]+=*$/, "must be base64"),
            ),
        }),
      ]),
    )
    .check(z.maxLength(PARTS_MAX, `may have ${PARTS_MAX} parts at most`));

function toInput(parts: InputPart[], { session }: LoadedSession): Input {
  const prompt = promptOf(session.services, parts);
  const images = parts.flatMap((part) =>
    part.type === "image" ? { mediaType: part.mediaType, base64: part.base64Data } : [],
  );
  if (!prompt.trim() && images.length === 0)
    throw new ProtocolError("invalidParams", "The prompt is empty. Say what to do.");
  return { prompt, images: images.length > 0 ? images : undefined };
}

function notRunning(turnId: string | undefined): ProtocolError {
  return new ProtocolError(
    "commandRejected",
    turnId ? `Turn ${turnId} is not running.` : "No turn is running.",
    "turn_not_active",
  );
}

const interrupt: Handler<"turn/interrupt" | "turn/cancel"> = {
  isCommand: true,
  remembered: "inProcess",
  params: () => inSession({ turnId: z.optional(z.string()), retract: z.optional(z.boolean()) }),
  run({ sessionId, turnId, ...how }, { host, ack }) {
    const loaded = host.loaded(sessionId);
    if (!loaded.isBusy || (turnId !== undefined && !loaded.isCurrent(turnId))) throw notRunning(turnId);
    return { ...ack, turnId: loaded.interrupt("retract" in how && how.retract) ?? loaded.state.turn?.id ?? "" };
  },
};

type Names = `turn/${"start" | "steer" | "interrupt" | "cancel" | "unqueue"}` | "divisi/turn/resume";

export const TURN_METHODS: Handlers<Names> = {
  "turn/start": {
    isCommand: true,
    params: () =>
      inSession({
        input: input(),
        ifBusy: z.optional(z.enum(["queue", "steer", "replace"])),
        displayText: z.optional(z.string()),
        reasoningEffort: z.optional(z.enum(EFFORT_TIERS)),
        divisiOutputSchema: z.optional(z.record(z.string(), z.unknown())),
      }),
    async run(params, { host, ack, commandId, replyFirst, by }) {
      const { sessionId, ifBusy, divisiOutputSchema, displayText: display, reasoningEffort: effort } = params;
      const expects = divisiOutputSchema && JSON.stringify(divisiOutputSchema);
      const input = { ...toInput(params.input, host.loaded(sessionId)), expects, display, effort, by };
      if (expects) await (await import("../../../base/json-schema.ts")).compileSchema(expects);
      const loaded = host.loaded(sessionId);
      const taken = await loaded.takePrompt(commandId, input, ifBusy, () => replyFirst(sessionId));
      return { ...ack, ...taken, startedNewTurn: taken.disposition === "started" };
    },
  },
  "turn/steer": {
    isCommand: true,
    params: () => inSession({ input: input(), expectedTurnId: z.string() }),
    async run({ sessionId, input, expectedTurnId: turnId }, { host, ack, replyFirst, by }) {
      const loaded = host.loaded(sessionId);
      await loaded.turnBegun();
      if (loaded.runningTurn !== turnId) throw notRunning(turnId);
      replyFirst(sessionId);
      await loaded.steer(ack.commandId, { ...toInput(input, loaded), by });
      return { ...ack, turnId };
    },
  },
  "turn/interrupt": interrupt,
  "turn/cancel": interrupt,
  "turn/unqueue": {
    isCommand: true,
    params: () => inSession({ turnId: z.string() }),
    async run({ sessionId, turnId }, { host, ack }) {
      const loaded = host.loaded(sessionId);
      if (!loaded.isQueued(turnId))
        throw new ProtocolError("commandRejected", `Turn ${turnId} is not queued.`, "turn_not_queued");
      await loaded.session.post({ agent: LEAD, type: "turn.unqueued", id: turnId });
      return { ...ack, turnId };
    },
  },
  "divisi/turn/resume": {
    isCommand: true,
    params: () => inSession({}),
    async run({ sessionId }, { host, ack, commandId, replyFirst }) {
      const loaded = host.loaded(sessionId);
      const turnId = isUnfinished(loaded.state) ? commandId : null;
      const resume = (): Promise<void> => loaded.session.resume(commandId);
      replyFirst(sessionId);
      await (turnId ? loaded.beginTurn(turnId, resume) : loaded.begin("carry on", resume));
      return { ...ack, turnId };
    },
  },
};
