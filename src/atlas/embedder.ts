/** Turns texts into vectors. */
export interface Embedder {
  /** Names the model and whatever else shapes its vectors. Vectors of two ids are never compared. */
  readonly id: string;
  /** Of unit length, one for each text, which is cut to what the model takes. Rejects with a Failure. */
  embed(texts: readonly string[], use: "query" | "code", signal: AbortSignal): Promise<Float32Array[]>;
  close(): Promise<void>;
}
