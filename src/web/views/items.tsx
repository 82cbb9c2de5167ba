/** How each kind of item looks. */

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { plural } from "../../base/text.ts";
import { LEAD } from "../../protocol/team.ts";
import type { Item } from "../../protocol/view.ts";
import { isChildCheckPassed, mergeNewsOf } from "../../protocol/wording.ts";
import { Markdown } from "../text/markdown.tsx";
import { unhidden } from "../text/words.ts";
import { CommentCard } from "./comments.tsx";
import { Who } from "./parts.tsx";
import { useScene } from "./scene.ts";
import { outputOf, Step, ToolCall } from "./steps.tsx";

interface Props {
  item: Item;
  /** Whose transcript it is in. */
  agent: string;
}

function Prompt({ item: { text, displayText, divisiBy, attachments = [] }, agent }: Props): VNode {
  return (
    <div class="prompt">
      <p class="small">
        {divisiBy ? <Who person={divisiBy} /> : <span class="muted">To {agent === LEAD ? "the lead" : agent}</span>}
      </p>
      <p class="plain">{displayText ?? text}</p>
      {attachments.length > 0 && <p class="small muted">With {plural(attachments.length, "image")}</p>}
    </div>
  );
}

function ChildLink({ name }: { name: string }): VNode {
  const { show } = useScene();
  return (
    <button type="button" class="link" onClick={() => show("agents", name)}>
      Open the transcript of {name}
    </button>
  );
}

function Child({ item: { status, subagentId = "", fallbackText, result } }: { item: Item }): VNode | null {
  if (status === "inProgress") return null;
  const ending = { completed: "finished", failed: "failed", cancelled: "stopped" }[status];
  const body = (): VNode => (
    <div class="step-text">
      <Markdown text={result?.summary ?? ""} />
      <ChildLink name={subagentId} />
    </div>
  );
  return <Step status={status} verb={`${subagentId} ${ending}`} remark={fallbackText} body={body} />;
}

function Notice({ item }: { item: Item }): VNode | null {
  const { fallbackText = "", status, divisiComment, divisiBy } = item;
  if (divisiComment && !divisiComment.forwardedTo) return <CommentCard comment={divisiComment} />;
  if (divisiBy) return <p class="news">{unhidden(fallbackText)}</p>;
  if (status !== "failed" && isChildCheckPassed(fallbackText)) return null;
  const news = mergeNewsOf(fallbackText);
  if (news) return <Step status={status} verb={`${news.name} ${news.outcome}`} remark={news.facts} />;
  return <Step status={status} remark={fallbackText} body={outputOf(item)} />;
}

function draw({ item, agent }: Props): VNode | null {
  const { status, text = "" } = item;
  const prose = (source: string) => (): VNode => (
    <div class="step-text">
      <Markdown text={source} />
    </div>
  );
  switch (item.kind) {
    case "userMessage":
      return <Prompt item={item} agent={agent} />;
    case "agentMessage":
      return (
        <div class="reply">
          <Markdown text={text} />
          {status === "cancelled" && <p class="small muted">This reply was cut short.</p>}
          {item.truncated && <p class="small muted">The rest is too long to show.</p>}
        </div>
      );
    case "reasoning":
      return <Step status={status} remark="Thinking" body={prose(item.summary?.join("\n") ?? "")} />;
    case "toolCall":
      return <ToolCall item={item} />;
    case "userShell":
      return <Step status={status} verb="Shell" subject={item.commandText} body={outputOf(item)} />;
    case "subagent":
      return <Child item={item} />;
    case "workflow":
      return <Step status={status} verb="Workflow" remark={item.fallbackText ?? item.label} />;
    case "compaction":
      return <Step status={status} remark="Summarised the conversation to save context" body={prose(text)} />;
    // One that has something to say has a notice too.
    case "hookRun":
      return null;
    default:
      return <Notice item={item} />;
  }
}

/** An item is replaced whenever it changes, so only those that did are drawn again. */
export function Entry(props: Props): VNode | null {
  return useMemo(() => draw(props), [props.item]);
}
