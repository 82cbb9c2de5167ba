/** An agent's question, as a form or as a message in the chat. */

import type { CreateElicitationResponse, ElicitationSchema } from "@agentclientprotocol/sdk";
import { isObject } from "../base/json.ts";
import { LEAD } from "../protocol/team.ts";
import type { Answer, UserInputRequest } from "../protocol/view.ts";

export type Question = UserInputRequest["questions"][number];

export const wordingOf = ({ header, question }: Question): string =>
  header === LEAD ? question : `${header} asks: ${question}`;

export function formOf({ options }: Question): ElicitationSchema {
  if (options.length === 0)
    return { type: "object", properties: { answer: { type: "string", title: "Answer" } }, required: ["answer"] };
  return {
    type: "object",
    properties: {
      choice: { type: "string", title: "Choose one", enum: options.map(({ label }) => label) },
      answer: { type: "string", title: "Or answer in your own words" },
    },
  };
}

/** Undefined if the user gave none. */
export function answerInForm({ id }: Question, response: CreateElicitationResponse): Answer | undefined {
  const { choice, answer } = response.action === "accept" && isObject(response.content) ? response.content : {};
  const freeText = [choice, answer].filter((each) => typeof each === "string" && each.trim()).join(". ");
  return freeText ? { questionId: id, freeText } : undefined;
}

export function messageFor(question: Question): string {
  const choices = question.options.map(({ label }, index) => `${index + 1}. ${label}`).join("\n");
  const how = `Your next message is the answer${choices && ": a number, or your own words"}.`;
  return [wordingOf(question), choices, how].filter(Boolean).join("\n\n");
}

export function answerInChat({ id, options }: Question, text: string): Answer {
  const isLabel = options.some(({ label }) => label === text.trim());
  const chosen = !isLabel && /^\s*\d\.?\s*$/.test(text) ? options[Number.parseInt(text, 10) - 1] : undefined;
  return { questionId: id, freeText: chosen?.label ?? text };
}
