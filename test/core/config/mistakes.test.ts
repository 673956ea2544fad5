import { describe, expect, it } from 'vitest';
import { ACTION, configWith, FILES, problemsWith } from '../../support/config-files.ts';

const ACTIONS = 'catalogs/actions.yaml';
const POLICY = 'policies/default.yaml';
const KILL_SWITCH = 'policies/kill-switch.yaml';
const freeze = (keys) => `freezes: [{ name: x, timeZone: UTC, ${keys} }]\n`;

/** By file: the text to replace, its replacement, and how the one problem begins. */
const MISTAKES = {
  [ACTIONS]: [
    ['blast', 'blsat', '6: unknown key "blsat". Did you mean "blast"?'],
    ['parameters', 'paramters', '7: unknown key "paramters". Did you mean "parameters"?'],
    ['low', 'low\n    colour: red', '7: unknown key "colour". Remove it. The keys allowed here'],
    ['    blast: low\n', '', '2: missing key "blast". Add it, and use one of: low, medium, high.'],
    [' low', '', '6: "blast" has no value'],
    ['low', 'low\n    blast: low', '7: duplicate key "blast"'],
    ['scale', 'scael', '10: unknown verb "scael". Did you mean "scale"?'],
    ['errors', 'erors', '11: unknown query "erors". Did you mean "errors"?'],
    ['overload', 'flood', '4: unknown failure class "flood". Declare it in catalogs/, or use'],
    ['standard', 'gold', '5: tier "gold" is not covered by policies/default.yaml'],
    ['standard', 'Gold', '5: an item of "tiers" cannot be "Gold". Use lower-case'],
    ['default: 2', 'default: 9', '8: default 9 is outside its range. Use a default from 1 to 5'],
    ['min: 1', 'min: 6', '8: min 6 is above max 5'],
    ['$add', '$more', '10: the action declares no parameter "$more"'],
    ['$add', '2', '8: no step uses the parameter "add"'],
    ['scale, by: $add', 'setEnv, name: A, value: "${add}"', '8: no step uses the parameter'],
    ['$add', '50%', '10: "by" cannot be "50%". Write a whole number, or $name'],
    ...[
      ['scale, to: 9, limit: 5', '"to" cannot be 9'],
      ['scale, to: -1', '"to" cannot be -1'],
      ['scale, by: 0', '"by" cannot be 0'],
      ['setResources, resource: memory, to: 512m', 'that is less than a megabyte'],
      ['setResources, resource: cpu, to: 500Mi', 'that is over a thousand cores'],
      ['setResources, resource: cpu, byPercent: -100', '"byPercent" cannot be -100'],
      ['setConfig, configMap: a, key: b, value: 1.10', '"1.10" would be read as the number 1.1'],
      ['setConfig, configMap: a, key: b, value: 0755', '"0755" would be read as the number 755'],
    ].map(([step, told]) => [
      /parameters[^]*\$add/,
      `steps:\n      - { verb: ${step}`,
      `8: ${told}`,
    ]),
    ['$add', '$add, to: 3', '10: "by" and "to" cannot be used together'],
    [
      '$add }',
      '$add }\n      - { verb: setResources, resource: cpu }',
      '11: missing one of "byPercent", "to"',
    ],
    [/parameters[^]*\$add/, 'steps:\n      - { verb: scale', '8: missing one of "by", "to"'],
    [
      '$add }',
      '$add }\n      - { verb: scale, to: 1 }',
      '11: an earlier step already edits the rep',
    ],
    [
      '$add }',
      '$add }\n      - { verb: restart }\n      - { verb: rollback }',
      '12: an earlier step already edits',
    ],
    ['below: 0.01, ', '', '11: missing one of "above", "below"'],
    ['query: errors', 'workload: healthy', '11: "below" goes with "query", not with "workload"'],
    ['10m', '10m, ready: 0.5', '11: "ready" goes with "workload", not with "query"'],
    ['10m', '600', '11: "window" cannot be 600. Write a duration with its unit'],
    ['10m', '10m, sustain: 20m', '11: sustain 20m is longer than the window'],
    ['10m', '30s', '11: the default sustain of 1m is longer than the window'],
    [
      /query.*/,
      'workload: healthy, window: 5m }\n    forecast: { change: -9%, within: 5m }',
      '12: a forecast "change" needs a success query',
    ],
    ['    blast', '\tblast', '6: invalid YAML: Tabs are not allowed'],
  ],
  'catalogs/classes.yaml': [
    ['name', 'nmae', '2: unknown key "nmae". Did you mean "name"?'],
    ['failureClasses', 'classes', '1: unknown key "classes"'],
    ['0.1', '0.1, event: [BackOff]', '5: "event" and "query" cannot be used together'],
    [/\{.*/, 'alert: [*Load*]', '5: alias "*Load*" has no anchor'],
  ],
  'catalogs/queries.yaml': [
    [
      '{{service}}',
      '{{servce}}',
      '4: unknown placeholder "{{servce}}". Did you mean "{{service}}"',
    ],
    ['{{service}}', '{{service}', '4: unknown placeholder "{{service}"'],
    ['errors{', '"errors{', '4: invalid YAML'],
  ],
  'pullcord.yaml': [
    ['default ', 'strict ', '2: unknown policy "strict". Create policies/strict.yaml'],
    ['standard', 'standrad', '3: tier "standrad" is not covered by policies/default.yaml. Did'],
    ['production', 'Prod', '2: "Prod" is not a valid name'],
    [
      'policy: default',
      'prometheus: "http://a:' + 'b@c"',
      '2: "prometheus" cannot be this text. Keep',
    ],
  ],
  [POLICY]: [
    ['0.6', '60', '2: "floor" cannot be 60. Use at most 1.'],
    ['', 'live: { prodution: all }\n', '1: unknown environment "prodution". Did you mean'],
    ['', 'autoMerge: [{ action: shrink, services: [a] }]\n', '1: unknown action "shrink"'],
    ['', 'live: { production: [all] }\n', '1: unknown service "all". Write "all" with no list'],
    [
      '',
      'approvers: [{ services: [cart], users: [lead] }]\n',
      '1: unknown service "cart". Declare',
    ],
    ['', freeze('cron: 0 9 * * *, for: 1h').replace('UTC', 'BST'), '1: "timeZone" cannot be "BST"'],
    [
      '',
      'freezes:\n  - cron: */5 * * * *\n',
      '2: invalid YAML: Unexpected alias at node end. If this is text',
    ],
    ['', 'expiry: 1h\n---\n', '3: this file can hold only one YAML document'],
    [
      '',
      freeze('from: 2027-01-02 00:00, to: 2027-01-01 00:00'),
      '1: the freeze does not end after',
    ],
    ['', freeze('cron: 0 17 * * FRI'), '1: a freeze cannot be set by "cron" alone'],
    ['', freeze('cron: 0 17 * * FRI, for: 1h, exempt: [gorw]'), '1: unknown action "gorw"'],
  ],
  [KILL_SWITCH]: [
    ['false', 'no', '1: "engaged" cannot be "no". Write true or false.'],
    ['', '# ', '1: missing key "engaged"'],
    ['', 'engaged: true\n', '2: duplicate key "engaged"'],
    ['', '<<: off\n', '1: "<<" can merge only mappings'],
  ],
};

describe.each(Object.entries(MISTAKES))('one mistake in %s', (file, mistakes) => {
  it.each(mistakes.map(([from, to, told]) => [told, from, to]))(
    'gives only %s',
    (told, from, to) => {
      const problems = problemsWith({ [file]: FILES[file].replace(from, () => to) });
      expect(problems).toEqual([expect.stringContaining(`${file}:${told}`)]);
    },
  );
});

const headlines = (changes) => problemsWith(changes).map((text) => text.split('. ')[0]);

describe('mistakes between files', () => {
  it('are reported beside schema and syntax mistakes, in order of file and line', () => {
    const changes = {
      [KILL_SWITCH]: 'engaged: 1\n',
      'catalogs/broken.yaml': '\tqueries: []\nb: c',
      [ACTIONS]: ACTION.replace('success: { query: errors', 'sucess: { query: latency')
        .replace('low', 'huge')
        .replace('overload', 'flood'),
    };
    expect(headlines(changes)).toEqual([
      `${ACTIONS}:4: unknown failure class "flood"`,
      `${ACTIONS}:6: unknown blast "huge"`,
      `${ACTIONS}:11: unknown key "sucess"`,
      `${ACTIONS}:11: unknown query "latency"`,
      'catalogs/broken.yaml:1: invalid YAML: Tabs are not allowed as indentation',
      `${KILL_SWITCH}:1: "engaged" cannot be 1`,
    ]);
  });

  it('include a name that is declared twice', () => {
    expect(headlines({ 'catalogs/more.yaml': ACTION })).toEqual([
      `catalogs/more.yaml:2: action "grow" is already declared at ${ACTIONS}:2`,
    ]);
  });

  it('include merging an action by itself that is not low-blast', () => {
    const changes = {
      [ACTIONS]: ACTION.replace('low', 'medium'),
      [POLICY]: `${FILES[POLICY]}autoMerge: [{ action: grow, services: [cart] }]\n`,
    };
    expect(headlines(changes)).toEqual([
      `${POLICY}:3: "grow" is medium-blast, and only a low-blast action may merge by itself`,
    ]);
  });

  it("include a policy that is named for an environment, and is not that one's", () => {
    expect(headlines({ 'policies/production.yaml': FILES[POLICY] })).toEqual([
      'pullcord.yaml:2: production uses the policy "default", so policies/production.yaml does nothing',
    ]);
  });

  it.each([
    ['kind: Component\nmetadata:\n  name: cart\n  pullcord/tier: standard', '5: misplaced key'],
    [
      'kind: Component\nmetadata: { name: cart, label: { pullcord/tier: standard } }',
      '3: misplaced key',
    ],
    ['kind: Componet\nmetadata: { name: cart }', '2: unknown kind "Componet"'],
    ['kind: Group\nmetadata: { name: sre }\nedges: []', '4: "edges" is inside a Backstage entity'],
  ])('include what Backstage would pass over in %j', (text, told) => {
    const entity = `apiVersion: backstage.io/v1alpha1\n${text}\n`;
    expect(problemsWith({ 'catalogs/cart.yaml': entity })).toEqual([
      expect.stringContaining(`catalogs/cart.yaml:${told}`),
    ]);
  });

  it('include a service in the wrong case, whose workload is found in either', () => {
    const cart = {
      'catalogs/cart.yaml':
        'apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: { name: Cart }\n',
    };
    expect(configWith(cart).services).toMatchObject([{ name: 'Cart', workload: { name: 'cart' } }]);
    const policy = `${FILES[POLICY]}live: { production: [cart, undeclared] }\n`;
    expect(problemsWith({ ...cart, [POLICY]: policy })).toEqual([
      `${POLICY}:3: unknown service "cart". Did you mean "Cart"?`,
    ]);
  });

  it('include a file under both extensions', () => {
    expect(headlines({ 'policies/kill-switch.yml': 'engaged: true\n' })).toEqual([
      `policies/kill-switch.yml:1: ${KILL_SWITCH} exists too`,
    ]);
  });

  it.each(['pullcord.yaml', KILL_SWITCH])('include a missing %s, and nothing after it', (file) => {
    const changes = { [POLICY]: `${FILES[POLICY]}live: { production: all }\n`, [file]: undefined };
    expect(headlines(changes)).toEqual([`${file}:1: the file is missing`]);
  });
});
