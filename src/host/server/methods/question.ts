/** Methods that answer what agents ask. */
import * as z from "zod/mini";
import type { Payload } from "../../../log/schema.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import type { Answer, UserInputRequest } from "../../../protocol/view.ts";
import { findInView } from "../view/history.ts";
import { pendingQuestions } from "../view/shapes.ts";
import { type CallContext, type Handlers, inSession, someText } from "./method.ts";

const ANSWER_CHARS_MAX = 100_000;

type Asked = { sessionId: string; userInputId: string };
type Question = UserInputRequest["questions"][number];
type Settlement = Omit<Payload<"question.answered">, "asked">;

function answers(): z.ZodMiniType<Answer[]> {
  const text = z.optional(z.string().check(z.maxLength(ANSWER_CHARS_MAX)));
  const selectedLabels = z.optional(z.array(z.string()));
  return z.array(z.object({ questionId: z.string(), selectedLabel: text, selectedLabels, freeText: text, note: text }));
}

function textOf(given: Answer[], { id, options }: Question): string {
  const invalid = (text: string): ProtocolError => new ProtocolError("userInputAnswerInvalid", text);
  const [answer] = given;
  if (given.length !== 1 || answer?.questionId !== id) throw invalid(`Give one answer, with the questionId "${id}".`);
  const { selectedLabel, selectedLabels = [], freeText, note } = answer;
  const labels = [...(selectedLabel === undefined ? [] : [selectedLabel]), ...selectedLabels];
  if (labels.length + Number(!!freeText?.trim()) !== 1) throw invalid("Give one selectedLabel, or some freeText.");
  if (labels.some((chosen) => !options.some(({ label }) => label === chosen)))
    throw invalid("That label is not among the options. Use freeText for any other answer.");
  return [labels[0] ?? freeText, note].filter(Boolean).join("\n");
}

async function settle(
  { sessionId, userInputId }: Asked,
  context: CallContext,
  how: (question: Question) => Settlement,
  thenStop = false,
): Promise<CallContext["ack"] & { userInputId: string }> {
  const loaded = context.host.loaded(sessionId);
  const question = pendingQuestions(loaded.state).find((each) => each.userInputId === userInputId)?.questions[0];
  if (!question) {
    const settled = await findInView(
      loaded.session.place,
      sessionId,
      ({ method, params }) => method === "userInput/settled" && params.userInputId === userInputId,
    );
    throw settled
      ? new ProtocolError("userInputAlreadySettled", "That question is no longer open.")
      : new ProtocolError(
          "userInputNotFound",
          "There is no such question. approval/listPending has those that are open.",
        );
  }
  const settlement = how(question);
  context.replyFirst(sessionId);
  const isSettled = !thenStop || settlement.answer !== undefined;
  const posted =
    isSettled &&
    loaded.session.post({
      agent: question.header,
      type: "question.answered",
      asked: Number(userInputId),
      ...settlement,
      by: context.by,
    });
  if (thenStop) loaded.interrupt();
  await posted;
  return { ...context.ack, userInputId };
}

export const QUESTION_METHODS: Handlers<`userInput/${"answer" | "cancel" | "clarify" | "interrupt"}`> = {
  "userInput/answer": {
    isCommand: true,
    params: () => inSession({ userInputId: z.string(), answers: answers() }),
    run: (params, context) => settle(params, context, (question) => ({ answer: textOf(params.answers, question) })),
  },
  "userInput/cancel": {
    isCommand: true,
    params: () => inSession({ userInputId: z.string() }),
    run: (params, context) => settle(params, context, () => ({})),
  },
  "userInput/clarify": {
    isCommand: true,
    params: () =>
      inSession({
        userInputId: z.string(),
        clarification: z.object({ content: someText().check(z.maxLength(ANSWER_CHARS_MAX)), format: z.string() }),
      }),
    run: (params, context) =>
      settle(params, context, () => ({ answer: params.clarification.content, clarifies: true })),
  },
  "userInput/interrupt": {
    isCommand: true,
    params: () => inSession({ userInputId: z.string(), answers: z.optional(answers()) }),
    run: ({ answers, ...asked }, context) =>
      settle(asked, context, (question) => ({ answer: answers?.length ? textOf(answers, question) : undefined }), true),
  },
};
