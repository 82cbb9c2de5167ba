/** Methods that take a session back. */
import * as z from "zod/mini";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { planRewind, planRewinds, rewind } from "../../rewind.ts";
import { type Handlers, inSession } from "./method.ts";

const POINTS_MAX = 40;

export const REWIND_METHODS: Handlers<`divisi/${"rewind/points" | "rewind"}`> = {
  "divisi/rewind/points": {
    isCommand: true,
    remembered: "never",
    params: () => inSession({}),
    async run({ sessionId }, { host }) {
      const loaded = host.loaded(sessionId);
      const plans = await loaded.exclusively("rewind", () => planRewinds(loaded.session, POINTS_MAX));
      return {
        points: plans.map(({ point: { seq, time, kind, label, prompt }, changes }) => ({
          id: String(seq),
          timeMs: time,
          kind,
          label,
          prompt,
          files: changes.map(({ path }) => path),
        })),
      };
    },
  },
  "divisi/rewind": {
    isCommand: true,
    params: () => inSession({ point: z.string(), conversation: z.boolean(), files: z.boolean() }),
    run({ sessionId, point, conversation, files }, { host, ack }) {
      const loaded = host.loaded(sessionId);
      if (files && loaded.state.setup?.readOnly)
        throw new ProtocolError(
          "commandRejected",
          "This session is read-only, so only its conversation can go back.",
          "invalid_state",
        );
      return loaded.exclusively("rewind", async () => {
        const plan = await planRewind(loaded.session, point, { conversation, files });
        await rewind(loaded.session, plan);
        return {
          ...ack,
          changed: plan.changes.map(({ path }) => path),
          kept: plan.kept,
          overwritten: [...plan.overwritten, ...plan.unsure],
        };
      });
    },
  },
};
