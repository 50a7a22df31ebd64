/** Escapes one character for a regular expression. */
const literal = (character: string): string => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;

/** Turns one token of a glob (`*`, `?`, a class or a character) into part of a regular expression. */
function translate(token: string): string {
  if (token === '*') return '[^/]*';
  if (token === '?') return '[^/]';
  if (!/^\[.+\]$/su.test(token)) return literal(token.replace(/^\\(?=.)/su, ''));
  const negated = token[1] === '^';
  const members = token
    .slice(negated ? 2 : 1, -1)
    .replace(/\\?./gsu, (member) => (member === '-' ? member : literal(member.replace(/^\\/, ''))));
  return `[${negated ? '^' : ''}${members}]`;
}

/**
 * Matches a path as Go's filepath.Match does, where `*` also matches a leading dot. A malformed pattern never matches.
 */
export function matchesGlob(pattern: string, path: string): boolean {
  try {
    return new RegExp(`^${pattern.replace(/\[(?:\\.|[^\]])+\]|\\?./gsu, translate)}$`, 'u').test(path);
  } catch {
    return false;
  }
}
