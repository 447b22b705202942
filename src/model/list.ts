const MAX_LISTED_ITEMS = 10;

export function formatList(items: readonly (string | number)[], separator = ', '): string {
  const omittedCount = items.length - MAX_LISTED_ITEMS;
  return items.slice(0, MAX_LISTED_ITEMS).join(separator) + (omittedCount > 0 ? ` and ${omittedCount} more` : '');
}

const MAX_QUOTED_LENGTH = 70;

/** Quotes untrusted `text` for a message, truncated to `MAX_QUOTED_LENGTH` characters. */
export const quoteText = (text: string): string =>
  JSON.stringify(text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text);
