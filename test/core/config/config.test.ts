import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DAY, formatDuration, parseDuration, SECOND } from '../../../src/core/base/time.ts';
import { roleOf } from '../../../src/core/config/files.ts';
import { ACTION, configWith, FILES, loadWith, problemsWith } from '../../support/config-files.ts';

const ACTIONS = 'catalogs/actions.yaml';
const named = (name) => ACTION.replace('grow', name);

describe('a valid config', () => {
  it('has its defaults filled in, and a policy for each environment', () => {
    const config = configWith();
    expect(config.actions[0].success).toEqual({
      query: 'errors',
      below: 0.01,
      window: 600_000,
      sustain: 60_000,
    });
    expect(config.policies.get('production').tiers).toEqual({ standard: { floor: 0.6 } });
    expect(config.killSwitch).toEqual({ engaged: false });
  });

  it('keeps actions in the order of their files and documents', () => {
    const { actions } = configWith({
      'catalogs/z/deep.yml': `${named('z')}---\n# nothing\n---\n${named('y')}`,
      'catalogs/a.yaml': named('first'),
      'catalogs/empty.yaml': '# only a comment\n',
    });
    expect(actions.map(({ name }) => name)).toEqual(['first', 'grow', 'z', 'y']);
  });

  it('may name services that are not declared', () => {
    const grants =
      'live: { production: [cart] }\nautoMerge: [{ action: grow, services: [cart] }]\n';
    const changes = {
      [ACTIONS]: `${ACTION}    target: cart\n`,
      'policies/default.yaml': FILES['policies/default.yaml'] + grants,
    };
    expect(problemsWith(changes)).toEqual([]);
  });

  it('is read from these paths only', () => {
    const read = ['pullcord.yml', 'catalogs/a/b.yaml', 'policies/x.yml'];
    const others = ['a/pullcord.yaml', 'policies/a/b.yaml', 'catalogs/README.md', 'x.yaml'];
    expect([...read, ...others].filter(roleOf)).toEqual(read);
  });
});

describe('files as people save them', () => {
  it.each([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['CR', (text) => `# note\n${text}`.replaceAll('\n', '\r')],
    ['a byte order mark', (text) => `\uFEFF${text}`],
    ['document markers', (text) => `---\n${text}---\n`],
  ])('give the same config with %s', (_, save) => {
    const saved = Object.entries(FILES).map(([path, text]) => [path, save(text)]);
    expect(configWith(Object.fromEntries(saved))).toEqual(configWith());
  });

  it('may end in .yml', () => {
    const renamed = Object.entries(FILES).flatMap(([path, text]) => [
      [path, undefined],
      [path.replace('.yaml', '.yml'), text],
    ]);
    expect(configWith(Object.fromEntries(renamed))).toEqual(configWith());
  });

  const anchored = `${ACTION.replace('- name', '- &base\n    name')}  - { <<: *base, name: more, description: Größer }\n`;

  it('may use anchors, merge keys and accents', () => {
    const [base, more] = configWith({ [ACTIONS]: anchored }).actions;
    expect(more).toEqual({ ...base, name: 'more', description: 'Größer' });
  });

  it('have a mistake under an anchor reported once, where it is written', () => {
    expect(problemsWith({ [ACTIONS]: anchored.replace('blast', 'blsat') })).toEqual([
      `${ACTIONS}:7: unknown key "blsat". Did you mean "blast"?`,
    ]);
  });

  it('are refused by name for a no-break space after a key', () => {
    expect(problemsWith({ [ACTIONS]: ACTION.replace('blast: ', 'blast:\u00A0') })).toEqual([
      expect.stringContaining(`${ACTIONS}:6: a no-break space`),
    ]);
  });

  it('are refused by name in another encoding', () => {
    const text = Buffer.from(ACTION.replace('Add', 'Größer'), 'latin1').toString();
    expect(problemsWith({ [ACTIONS]: text })).toEqual([
      `${ACTIONS}:3: the file is not UTF-8 text. Save it as UTF-8.`,
    ]);
  });
});

describe('limits', () => {
  const levels = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`);

  it.each([
    ['the file is larger than 1 MiB', `#${'é'.repeat(512 * 1024)}`],
    ['aliases expand to more than 1 MiB', `a0: &a0 x\n${levels.join('')}`],
    ['is inside its own anchor', 'a: &a [*a]'],
    ['nested too deeply', '['.repeat(500) + ']'.repeat(500)],
  ])('refuses with "%s"', (message, text) => {
    expect(problemsWith({ [ACTIONS]: text })).toEqual([expect.stringContaining(message)]);
  });

  it('stops after a thousand problems, and says so', () => {
    const problems = problemsWith({ [ACTIONS]: `actions:\n${'  - 1\n'.repeat(2000)}` });
    expect(problems).toHaveLength(1001);
    expect(problems[0]).toContain('stopped after 1000 problems');
  });
});

describe('for any input', () => {
  it('gives a config, or problems on lines that exist', () => {
    const scraps = [...':-[]{}"\'#&*!|>\t\n', '<<: ', '---\n', '&a ', '*a', '~', '__proto__', ': '];
    const cut = fc.tuple(fc.nat(), fc.nat(12), fc.oneof(fc.constantFrom(...scraps), fc.string()));
    const mangle = (text, [at, length, insert]) => {
      const start = at % (text.length + 1);
      return text.slice(0, start) + insert + text.slice(start + length);
    };
    fc.assert(
      fc.property(
        fc.constantFrom(...Object.keys(FILES)),
        fc.array(cut, { maxLength: 4 }),
        (path, cuts) => {
          const files = { ...FILES, [path]: cuts.reduce(mangle, FILES[path]) };
          const loaded = loadWith(files);
          if (loaded.ok) return;
          expect(loaded.problems).not.toEqual([]);
          for (const { file, line, message } of loaded.problems) {
            expect(line).toBeGreaterThan(0);
            expect(line).toBeLessThanOrEqual(files[file].split('\n').length);
            expect(message).not.toContain('cannot be read');
          }
        },
      ),
      { numRuns: 1000 },
    );
  });

  it('reads back a duration as it was written', () => {
    fc.assert(
      fc.property(fc.nat((366 * DAY) / SECOND), (seconds) => {
        expect(parseDuration(formatDuration(seconds * SECOND))).toBe(seconds * SECOND);
      }),
    );
  });
});
