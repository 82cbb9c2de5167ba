/** SHA-256 in hex, cut to `length` digits. */
export function digest(data: string | Uint8Array, length = 16): string {
  return Bun.CryptoHasher.hash("sha256", data, "hex").slice(0, length);
}

/** It reads a piece at a time, so the file may be of any size. */
export async function digestFile(path: string, algorithm: "sha256" | "sha512"): Promise<Buffer> {
  const hasher = new Bun.CryptoHasher(algorithm);
  for await (const chunk of Bun.file(path).stream()) hasher.update(chunk);
  return hasher.digest();
}
