const literal = (character: string): string => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;

function translate(token: string): string {
  if (token === '*') return '[^/]*';
  if (token === '?') return '[^/]';
  if (!/^\[.+\]$/su.test(token)) return literal(token.replace(/^\\(?=.)/su, ''));
  const negated = token[1] === '^';
  const members = token.slice(negated ? 2 : 1, -1).replace(/\\?./gsu, (member) => {
    return member === '-' ? member : literal(member.replace(/^\\/, ''));
  });
  return `[${negated ? '^' : ''}${members}]`;
}

/** Go's filepath.Match, in which `*` also matches a leading dot. A malformed pattern matches nothing. */
export function matchesGlob(pattern: string, path: string): boolean {
  try {
    return new RegExp(`^${pattern.replace(/\[(?:\\.|[^\]])+\]|\\?./gsu, translate)}$`, 'u').test(path);
  } catch {
    return false;
  }
}
