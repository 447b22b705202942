import { JSONParser, TokenType } from '@streamparser/json';
import { SaxesParser } from 'saxes';
import { UsageError } from '../../runtime/errors.ts';
import { assertWithinLimit } from '../file-limits.ts';
import type { ExportObjects } from './objects.ts';

/** The library's parse errors are never propagated, because they can quote a file that contains users and keys. */
export interface ExportParser {
  write(text: string): void;
  end(): void;
}

/** Each XML element is one object, and the tag name is its class. */
export function createXmlParser(objects: ExportObjects): ExportParser {
  const parser = new SaxesParser();
  parser.on('doctype', () => {
    throw new UsageError('it has a DOCTYPE, which may declare XML entities. APIC exports have no DOCTYPE');
  });
  parser.on('error', () => {
    throw new UsageError(`its XML is malformed or truncated at line ${parser.line}, column ${parser.column}`);
  });
  parser.on('opentagstart', ({ name }) => {
    objects.countValue();
    objects.openElement(name);
  });
  parser.on('attribute', ({ name, value }) => {
    objects.countValue();
    objects.setAttribute(name, value);
  });
  // The library would otherwise retain all attributes of every open element.
  parser.on('opentag', (tag) => void (tag.attributes = {}));
  parser.on('closetag', () => objects.closeElement());
  return { write: (text) => void parser.write(text), end: () => void parser.close() };
}

/**
 * An object is `{ class: { attributes: { … }, children: [ … ] } }`, so the structure repeats every three levels:
 * `depth % 3` is 2 inside the object, and 0 inside its attributes or children.
 */
export function createJsonParser(objects: ExportObjects): ExportParser {
  // With empty `paths`, the library only validates the syntax and builds no values.
  const parser = new JSONParser({ paths: [], keepStack: false });
  let [depth, key, isValue] = [0, '', false];
  parser.onToken = ({ token, value }) => {
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) {
      objects.countValue();
      if (++depth % 3 === 2) objects.openElement(key);
    } else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) {
      if (depth-- % 3 === 2) objects.closeElement();
    } else if (token === TokenType.STRING && !isValue) {
      key = value as string;
      assertWithinLimit('nameCharacters', key.length);
    } else if (token === TokenType.COMMA) objects.countValue();
    else if (isValue && depth % 3 === 0) objects.setAttribute(key, String(value));
    isValue = token === TokenType.COLON;
  };
  parser.onValue = () => {};
  parser.onError = (error) => {
    throw error instanceof UsageError ? error : new UsageError('its JSON is malformed or truncated');
  };
  return { write: (text) => parser.write(text), end: () => void (parser.isEnded || parser.end()) };
}
