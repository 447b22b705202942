function detectEncoding([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

/** Decodes `bytes` per the Encoding Standard: UTF-16 if they start with its BOM, otherwise UTF-8. Invalid bytes become U+FFFD. */
export const decodeText = (bytes: Uint8Array): string => new TextDecoder(detectEncoding(bytes)).decode(bytes);

/** Control and bidirectional formatting characters, with which untrusted text could manipulate a terminal. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Escapes untrusted `text` to a single line without terminal control characters. */
export function escapeUnprintable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Like `escapeUnprintable`, but preserves line breaks. */
export const escapeUnprintableLines = (text: string): string => text.split('\n').map(escapeUnprintable).join('\n');
