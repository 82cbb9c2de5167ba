/** Methods that configure an open session, or work in it outside a turn. */

import * as z from "zod/mini";
import { LEAD } from "../../../log/state.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { EFFORT_TIERS } from "../../../protocol/view.ts";
import { requireName } from "../../catalog.ts";
import { type Handlers, inSession, requireCapability, someText } from "./method.ts";

type Names = `session/${"rename" | "compact" | "userShell" | "setModel" | "setReasoningEffort"}` | "divisi/setPlanMode";

export const SESSION_METHODS: Handlers<Names> = {
  "session/rename": {
    isCommand: true,
    params: () => inSession({ name: z.string() }),
    async run({ sessionId, name }, { host, ack }) {
      await host.loaded(sessionId).session.post({ agent: LEAD, type: "session.named", name: requireName(name) });
      return { ...ack, name: requireName(name) };
    },
  },
  "session/compact": {
    isCommand: true,
    params: () => inSession({ divisiFocus: z.optional(z.string()) }),
    run({ sessionId, divisiFocus = "" }, { host, ack }) {
      const loaded = host.loaded(sessionId);
      const isTooShort = loaded.state.lead.messages.length < 2;
      loaded.begin("be compacted", () => loaded.session.compact(divisiFocus));
      return isTooShort ? { ...ack, status: "noop", reason: "too_short" } : ack;
    },
  },
  "session/userShell": {
    isCommand: true,
    params: () => inSession({ commandText: someText() }),
    run({ sessionId, commandText: command }, { host, connection, ack }) {
      requireCapability(connection, "userShell");
      const loaded = host.loaded(sessionId);
      loaded.session.services.gate.requireShell();
      if (loaded.state.setup?.readOnly && !loaded.state.setup.sandbox)
        throw new ProtocolError(
          "commandRejected",
          "A read-only session runs commands only in the sandbox, which is off.",
          "invalid_state",
        );
      loaded.begin("run your command", () =>
        loaded.session.quiesce().then(() => loaded.session.apply({ agent: LEAD, type: "shell.started", command })),
      );
      return ack;
    },
  },
  "session/setModel": {
    isCommand: true,
    params: () => inSession({ model: z.object({ providerId: z.optional(z.string()), modelId: someText() }) }),
    async run({ sessionId, model: { providerId, modelId } }, { host, ack }) {
      const loaded = host.loaded(sessionId);
      const model = (await host.platform.nameModel(providerId, modelId)) ?? modelId;
      await loaded.exclusively("change its model", () => loaded.open.setModel(model));
      return ack;
    },
  },
  "session/setReasoningEffort": {
    isCommand: true,
    params: () => inSession({ reasoningEffort: z.enum(EFFORT_TIERS, `must be one of ${EFFORT_TIERS.join(", ")}`) }),
    async run({ sessionId, reasoningEffort: effort }, { host, ack }) {
      const { open, session, state } = host.loaded(sessionId);
      open.setEffort(effort);
      await session.post({ agent: LEAD, type: "mode.changed", plan: state.planMode, effort });
      return ack;
    },
  },
  "divisi/setPlanMode": {
    isCommand: true,
    params: () => inSession({ enabled: z.boolean() }),
    run: ({ sessionId, enabled }, { host, ack }) =>
      host
        .loaded(sessionId)
        .session.setPlanMode(enabled)
        .then(() => ack),
  },
};
