/** A copy of the text to blank parts of. It has one byte for each UTF-16 unit, so that offsets hold. */
export function copyToBlank(text: string): Buffer {
  return Buffer.from(text.replace(/^\ufeff/, " ").replace(/[\u0080-\uffff]/g, "x"), "latin1");
}
