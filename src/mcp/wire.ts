import type { Transport } from "@modelcontextprotocol/client";

/** A larger message is refused whole: cut short, it could no longer be filtered. */
export const MESSAGE_BYTES_MAX = 16 * 1024 * 1024;
export const FLOODED = "sent a message of over 16 MB";

export interface Wire extends Transport {
  /** Why it broke, in words that follow the server's name. */
  readonly fault?: string;
}
