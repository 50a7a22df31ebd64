// Escaping for each place where users' text is shown, so that it is never read as markup or as a command.

// eslint-disable-next-line no-control-regex -- these are the characters to escape
const CONTROLS = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

/** Spells out the characters that would move a terminal's cursor or reorder its text. Newlines and tabs stay. */
export function terminalText(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(CONTROLS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function oneLine(text: string): string {
  return text.replace(/[\r\n\u2028\u2029]+/g, ' ');
}

/** Quotes text, where needed, as one word of a POSIX shell command. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Wraps text in a markdown code span, the only form that the Temporal UI shows literally. */
export function codeSpan(text: string): string {
  const content = terminalText(oneLine(text));
  const longest = (content.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = '`'.repeat(longest + 1);
  const padding = longest > 0 || content === '' ? ' ' : '';
  return fence + padding + content + padding + fence;
}

/** Escapes text for Slack, which reads `<!channel>` and links even where it reads no other markup. */
export function slackText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Shortens text to `most` UTF-16 units, ending in an ellipsis. It never cuts a character in half. */
export function clip(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}
