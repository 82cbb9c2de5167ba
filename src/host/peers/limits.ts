export const MESSAGE_CHARS_MAX = 8_000;
export const FILES_MAX = 200;
export const PEER_ID = /^(shell:)?[\w-]{1,128}$/;
