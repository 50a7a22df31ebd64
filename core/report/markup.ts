import { terminalText } from '../base/escape.js';

/** HTML that is safe as it stands. Only `markup` makes it, so text cannot reach a page unescaped. */
class Markup {
  constructor(readonly html: string) {}
}

export type { Markup };

type Part = Markup | string | number | false | undefined | Part[];

function render(part: Part): string {
  if (part instanceof Markup) return part.html;
  if (Array.isArray(part)) return part.map(render).join('');
  if (part === undefined || part === false) return '';
  return terminalText(String(part)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template whose values are escaped. */
export const markup = (strings: TemplateStringsArray, ...parts: Part[]): Markup =>
  new Markup(strings.map((literal, index) => literal + render(parts[index])).join(''));
