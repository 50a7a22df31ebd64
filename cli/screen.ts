import { clearScreenDown, moveCursor } from 'node:readline';
import type { WriteStream } from 'node:tty';
import { terminalText } from '../core/base/escape.js';

/** A block of lines at the foot of a terminal, which each drawing replaces. */
export class Screen {
  private height = 0;

  constructor(private readonly stream: WriteStream) {}

  get rows(): number {
    return this.stream.rows || 24;
  }

  /** Lines are cut rather than wrapped, so that their number is known. */
  draw(text: string): void {
    this.clear();
    const lines = terminalText(text)
      .split('\n')
      .slice(1 - this.rows);
    const width = (this.stream.columns || 80) - 1;
    this.stream.write(lines.map((line) => `${line.slice(0, width)}\n`).join(''));
    this.height = lines.length;
  }

  clear(): void {
    if (this.height === 0) return;
    moveCursor(this.stream, 0, -this.height);
    clearScreenDown(this.stream);
    this.height = 0;
  }
}
