import { CHARS_PER_TOKEN } from "../log/messages.ts";
import { type Agent, limitsOf, type State } from "../log/state.ts";

/** How many characters are `share` of an agent's context window, up to `charsMax`. */
export function windowShare(state: Readonly<State>, agent: Agent, share: number, charsMax: number): number {
  return Math.min(charsMax, Math.floor(limitsOf(state, agent).contextTokens * CHARS_PER_TOKEN * share));
}
