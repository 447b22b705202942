import { styleText } from 'node:util';
import { Help } from 'commander';
import { escapeUnprintable } from '../runtime/text.ts';

export type Style = 'green' | 'yellow' | 'red' | 'dim' | 'bold';

export interface Row {
  cells: string[];
  /** By column. */
  styles?: (Style | undefined)[];
  /** Lines under the row. */
  notes?: { text: string; style?: Style }[];
}

export interface Terminal {
  isTTY?: boolean;
  columns?: number;
}

const COLUMN_GAP = '  ';
const MIN_WRAP_WIDTH = 20;

/** Buffers human-readable output. All text is escaped with `escapeUnprintable` before color is applied. */
export class Screen {
  readonly #lines: string[] = [];
  readonly #width: number;
  readonly #hasColor: boolean;
  readonly #wrapper = Object.assign(new Help(), { minWidthToWrap: MIN_WRAP_WIDTH });

  constructor({ isTTY = false, columns }: Terminal, env: NodeJS.ProcessEnv) {
    // Piped output is not wrapped, so that grep matches complete lines.
    this.#width = (isTTY && columns) || Infinity;
    this.#hasColor = isTTY && !env.NO_COLOR && env.TERM !== 'dumb';
  }

  get text(): string {
    return this.#lines.map((line) => `${line.trimEnd()}\n`).join('');
  }

  /** Adds a blank line, except at the start or after another blank line. */
  addBlankLine(): void {
    if (this.#lines.at(-1)) this.#lines.push('');
  }

  /** Adds `text`, wrapped with a hanging indent after `prefix`. `style` applies to `prefix`, or to `text` if `prefix` is blank. */
  addText(text: string, prefix = '', style?: Style): void {
    const hasPrefix = prefix.trim() !== '';
    const [head, body] = [escapeUnprintable(prefix), escapeUnprintable(text)];
    // Commands are not wrapped, so that they can be copied.
    const wrapWidth = body.startsWith('kubectl ') ? Infinity : Math.max(MIN_WRAP_WIDTH, this.#width - head.length);
    for (const [index, line] of this.#wrapper.boxWrap(body, wrapWidth).split('\n').entries()) {
      const start = index === 0 ? this.#applyStyle(head, hasPrefix ? style : undefined) : ' '.repeat(head.length);
      this.#lines.push(start + this.#applyStyle(line, hasPrefix ? undefined : style));
    }
  }

  /** Never truncates a cell. If the rows are too wide, the first cell gets its own line; if they still are, every cell does. */
  addTable(headings: string[], rows: Row[]): void {
    const allRows: Row[] = [{ cells: headings, styles: headings.map(() => 'dim') }, ...rows];
    const widths = headings.map((_, columnIndex) =>
      allRows.reduce(
        (maxWidth, { cells }) => Math.max(maxWidth, escapeUnprintable(cells[columnIndex] ?? '').length),
        0,
      ),
    );
    const canFitColumns = (startColumn: number): boolean =>
      widths
        .slice(startColumn)
        .reduce((sum, width) => sum + width + COLUMN_GAP.length, startColumn ? 0 : -COLUMN_GAP.length) <= this.#width;
    const layout = canFitColumns(0) ? 'wide' : canFitColumns(1) ? 'folded' : 'stacked';
    const labelWidth = Math.max(...headings.map(({ length }) => length));

    for (const { cells, styles = [], notes = [] } of layout === 'stacked' ? rows : allRows) {
      const padded = cells.map((cell, columnIndex) => {
        const text = escapeUnprintable(cell);
        return this.#applyStyle(text, styles[columnIndex]) + ' '.repeat((widths[columnIndex] ?? 0) - text.length);
      });
      if (layout === 'wide') this.#lines.push(padded.join(COLUMN_GAP));
      else this.#lines.push(padded[0] ?? '');
      if (layout === 'folded') this.#lines.push(COLUMN_GAP + padded.slice(1).join(COLUMN_GAP));
      if (layout === 'stacked') {
        for (const [columnIndex, cell] of cells.entries()) {
          if (columnIndex > 0)
            this.addText(
              cell,
              COLUMN_GAP + (headings[columnIndex] ?? '').padEnd(labelWidth) + COLUMN_GAP,
              styles[columnIndex] ?? 'dim',
            );
        }
      }
      for (const { text, style } of notes) this.addText(text, COLUMN_GAP + COLUMN_GAP, style);
    }
  }

  #applyStyle(text: string, style: Style | undefined): string {
    return style && this.#hasColor ? styleText(style, text, { validateStream: false }) : text;
  }
}
