/** Approvals and questions, one at a time. */

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { guestMayChoose } from "../../protocol/sharing.ts";
import { LEAD } from "../../protocol/team.ts";
import type { Answer, ApprovalRequest, UserInputRequest } from "../../protocol/view.ts";
import { describeApproval } from "../../protocol/wording.ts";
import { agentName, unhidden } from "../text/words.ts";
import { DraftField, useDraft } from "./draft.tsx";
import { Action } from "./parts.tsx";
import { useScene } from "./scene.ts";

/** A click that was meant for something else must not approve what has just appeared. */
const DEAF_MS = 400;

function useIsDeaf(): boolean {
  const [isDeaf, setDeaf] = useState(true);
  useEffect(() => {
    const timer = setTimeout(() => setDeaf(false), DEAF_MS);
    return () => clearTimeout(timer);
  }, []);
  return isDeaf;
}

function Approval({ request }: { request: ApprovalRequest }): VNode {
  const { session, isOwner, isDriver } = useScene();
  const { approvalId, currentRequirementId: requirementId, availableChoices, divisiWhy, divisiReason } = request;
  const draft = useDraft(`approval ${approvalId}`);
  const isDeaf = useIsDeaf();
  const [wish, detail] = describeApproval(request);
  const choices = availableChoices.filter(({ choiceId }) => isOwner || (isDriver && guestMayChoose(request, choiceId)));
  const decide = (choiceId: string, feedback?: string): Promise<boolean> =>
    session.act("approval/decide", { approvalId, requirementId, choiceId, feedback });
  const denyWithFeedback = (): Promise<void> => draft.send((text) => decide("abort", text));
  return (
    <>
      <h2>
        {agentName(request.subagentOrigin?.subagentId ?? LEAD)} wants to {unhidden(wish)}
      </h2>
      <pre class="code">{unhidden(detail)}</pre>
      <p class="small">
        Asked because {unhidden(divisiWhy)}.{divisiReason && ` Its reason: ${unhidden(divisiReason)}`}
      </p>
      <div class="actions">
        {choices.map(({ choiceId, label, rulePreview }) => (
          <Action
            key={choiceId}
            class={choiceId === "allow_once" ? "primary" : undefined}
            disabled={isDeaf}
            run={() => (choiceId === "abort" && draft.canSend ? denyWithFeedback() : decide(choiceId))}
          >
            {rulePreview ? `${label}: ${unhidden(rulePreview)}` : label}
          </Action>
        ))}
      </div>
      {choices.length > 0 && (
        <DraftField draft={draft} label="Or deny, and say what to do instead" onEnter={denyWithFeedback} />
      )}
      {choices.length < availableChoices.length && (
        <p class="small muted">
          {isDriver ? "The other choices are for the owner." : "The driver or the owner decides."}
        </p>
      )}
    </>
  );
}

function Question({ request: { userInputId, questions } }: { request: UserInputRequest }): VNode | null {
  const { session, isDriver } = useScene();
  const draft = useDraft(`question ${userInputId}`);
  const isDeaf = useIsDeaf();
  const [asked] = questions;
  if (!asked) return null;
  const answer = (given: Omit<Answer, "questionId">): Promise<boolean> =>
    session.act("userInput/answer", { userInputId, answers: [{ questionId: asked.id, ...given }] });
  const sendOwn = (): Promise<void> => draft.send((freeText) => answer({ freeText }));
  return (
    <>
      <h2>{agentName(asked.header)} asks</h2>
      <p class="plain">{asked.question}</p>
      <div class="actions">
        {asked.options.map(({ label }) => (
          <Action key={label} disabled={isDeaf || !isDriver} run={() => answer({ selectedLabel: label })}>
            {label}
          </Action>
        ))}
      </div>
      {isDriver ? (
        <>
          <DraftField draft={draft} label="Your own answer" onEnter={sendOwn} />
          <div class="actions">
            <Action class="primary" disabled={!draft.canSend} run={sendOwn}>
              Answer
            </Action>
            <Action disabled={isDeaf} run={() => session.act("userInput/cancel", { userInputId })}>
              Let it decide
            </Action>
          </div>
        </>
      ) : (
        <p class="small muted">The driver answers.</p>
      )}
    </>
  );
}

export function Requests(): VNode | null {
  const { approvals, questions } = useScene().facts;
  const [chosenId, choose] = useState<string | undefined>(undefined);
  // Ids are record numbers. Oldest first, so that a newcomer never takes the place of what is being read.
  const ids = [...approvals.keys(), ...questions.keys()].sort((a, b) => Number(a) - Number(b));
  const index = Math.max(0, ids.indexOf(chosenId ?? ""));
  const id = ids[index];
  if (id === undefined) return null;
  const [approval, question] = [approvals.get(id), questions.get(id)];
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a long command scrolls
    <section class="request" aria-label="Waiting for an answer" tabIndex={0}>
      {approval && <Approval key={id} request={approval} />}
      {question && <Question key={id} request={question} />}
      {ids.length > 1 && (
        <p class="small">
          {index + 1} of {ids.length} waiting.{" "}
          <button type="button" class="link" onClick={() => choose(ids[(index + 1) % ids.length])}>
            Show the next
          </button>
        </p>
      )}
    </section>
  );
}
