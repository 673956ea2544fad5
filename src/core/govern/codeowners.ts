import picomatch from 'picomatch';

/** As in .gitignore, except that `folder/*` does not reach into folders below. */
function matches(pattern: string, path: string): boolean {
  const bare = pattern.replace(/^\/|\/$/g, '');
  if (bare === '') return false;
  const glob = /\/./.test(pattern) ? bare : `**/${bare}`;
  const globs = [
    ...(pattern.endsWith('/') ? [] : [glob]),
    ...(pattern.endsWith('/*') ? [] : [`${glob}/**/*`]),
  ];
  return picomatch.isMatch(path, globs, {
    dot: true,
    nonegate: true,
    nobrace: true,
    noextglob: true,
  });
}

/** The last line of CODEOWNERS that matches decides, even if it names nobody. */
export function hasOwner(codeowners: string, path: string): boolean {
  const [, ...owners] =
    codeowners
      .split('\n')
      .map((line) => line.replace(/#.*/, '').trim().split(/\s+/))
      .findLast(([pattern = '']) => matches(pattern, path)) ?? [];
  return owners.some((owner) => owner.includes('@'));
}
