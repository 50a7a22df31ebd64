import { oneLine, terminalText } from '../../core/base/escape.js';

/** Formats rows as aligned columns. Line breaks and control characters in a cell are made harmless. */
export function table(rows: string[][], indent = ''): string[] {
  const cells = rows.map((row) => row.map((cell) => terminalText(oneLine(cell))));
  const width = (column: number): number => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0);
  const widths = cells[0]?.map((_, column) => width(column)) ?? [];
  return cells.map(
    (row) =>
      indent +
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
  );
}

/** A heading and its lines, or nothing where there are none. */
export const titled = (title: string, lines: string[]): string[] => (lines.length > 0 ? [title, ...lines] : []);

/** A heading and an indented table, or nothing where there are no rows. */
export const titledTable = (title: string, rows: string[][]): string[] => titled(title, table(rows, '  '));

export const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

/** Joins lines, and lists of lines, into one text. A part that is false, missing or empty is left out. */
export const joinLines = (...parts: (string | string[] | false | null | undefined)[]): string =>
  parts.flatMap((part) => part || []).join('\n');
