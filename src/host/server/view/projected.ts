import type { Call, State } from "../../../log/state.ts";
import type { ViewNotifications } from "../../../protocol/notifications.ts";
import type { Item } from "../../../protocol/view.ts";
import { callItemId } from "./shapes.ts";

/** A view notification before it has its cursor. Each agent has a view of its own. */
export type Projected = {
  [Method in keyof ViewNotifications]: { agent: string; method: Method; params: ViewNotifications[Method] };
}[keyof ViewNotifications];

export type ItemFields = Omit<Item, "revision" | "status" | "turnId"> & Partial<Item>;

/** Above any revision that a streamed item reaches through retries. */
export const FINAL_REVISION = 1000;

export function item(state: Readonly<State>, agent: string, fields: ItemFields): Projected {
  const whole: Item = { revision: 1, status: "completed", turnId: state.turn?.id ?? null, ...fields };
  return { agent, method: whole.status === "inProgress" ? "item/started" : "item/completed", params: { item: whole } };
}

export function toolCall(state: Readonly<State>, call: Call, seq: number): ItemFields {
  return { itemId: callItemId(state, call, seq), kind: "toolCall", tool: call.name, callId: call.id, args: call.input };
}
