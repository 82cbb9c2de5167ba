import * as z from "zod/mini";
import { defineTool, described } from "../tools/tool.ts";
import type { ToolContext } from "./effect.ts";

const DECIDE = "Decide for yourself, and state your assumption in your final answer.";

export const askTool = defineTool({
  name: "ask_user",
  kind: "control",
  description:
    "Ask the user one question, when the answer changes the work and the code cannot tell you. They may also answer in their own words.",
  input: () =>
    z.object({
      question: z.string().check(z.minLength(1), z.maxLength(1500)),
      options: z.optional(
        described(
          z.array(z.string().check(z.minLength(1), z.maxLength(200))).check(z.maxLength(8)),
          "Likely answers, best first",
        ),
      ),
    }),
  async run({ question, options = [] }, { agent, services, record, until, cause, acted }: ToolContext) {
    const settled = (): { answer?: string; clarifies?: boolean } | undefined =>
      agent.calls.find(({ started }) => started === cause)?.question?.settled;
    if (!settled() && !services.canAsk?.("questions")) return { text: `Nobody is here to answer. ${DECIDE}` };
    if (!acted)
      await record({ agent: agent.name, type: "question.asked", question, options: [...new Set(options)], cause });
    await until(() => settled() !== undefined);
    const { answer, clarifies } = settled() ?? {};
    if (clarifies) return { text: `The user did not answer, but said: ${answer}\nAsk again if that leaves it open.` };
    return { text: answer === undefined ? `The user chose not to answer. ${DECIDE}` : `The user answered: ${answer}` };
  },
});
