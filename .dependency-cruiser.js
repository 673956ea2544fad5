/** A folder may import only those before it. */
const folders = [
  ...[
    'base',
    'api/v1',
    'kinds',
    'logs',
    'metrics',
    'redact',
    'edit',
    'journal',
    'evidence',
    'verbs',
    'config',
    'incident',
    'detect',
    'predict',
    'reason',
    'govern',
    'reconcile',
    'notify',
    'learn',
    'discover',
  ].map((name) => `core/${name}`),
  'present',
  'ports',
  'store',
  'runtime',
  'stages',
  'commands',
  'adapters',
  'entry',
];

const within = (names) => `^src/(${names.join('|')})/`;

const rule = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    ...folders.map((folder, index) =>
      rule(
        `${folder}-imports-only-earlier-folders`,
        { path: within([folder]) },
        { path: '^src/', pathNot: within(folders.slice(0, index + 1)) },
      ),
    ),
    rule('every-file-is-in-a-listed-folder', { pathNot: within(folders) }, {}),
    rule(
      'stages-talk-through-records',
      { path: '^src/stages/([^/]+)/' },
      { path: '^src/stages/[^/]+/', pathNot: '^src/stages/$1/' },
    ),
    rule(
      'adapters-share-only-git-and-system',
      { path: '^src/adapters/([^/]+)/' },
      { path: '^src/adapters/', pathNot: '^src/adapters/($1|git|system)/' },
    ),
    rule(
      'only-reconcile-gets-a-writer',
      { pathNot: '^src/(ports|stages/reconcile|adapters|entry)/' },
      { path: '^src/ports/(cluster|manifest)-writer' },
    ),
    rule(
      'core-and-present-do-no-io',
      { path: '^src/(core|present)/' },
      { dependencyTypes: ['core'], pathNot: '^(node:)?(crypto|util)$' },
    ),
    rule(
      'config-shares-no-schema-with-records',
      { path: '^src/core/config/' },
      { path: '^src/core/api/', dependencyTypesNot: ['type-only'] },
    ),
    rule('no-cycles', {}, { circular: true }),
    rule('no-development-dependencies', {}, { dependencyTypes: ['npm-dev'], pathNot: '@types/' }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'node', 'default'],
    },
  },
};
