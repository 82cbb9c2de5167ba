/** Undefined where the numbers have no direction: all zero, or not finite. */
export function unitVector(values: Float32Array): Float32Array | undefined {
  const length = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
  return length > 0 && Number.isFinite(length) ? values.map((value) => value / length) : undefined;
}
