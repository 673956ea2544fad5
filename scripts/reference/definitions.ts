import { z } from 'zod';
import { VARIABLES } from '../../src/adapters/system/variables.ts';
import { RECORD_TOOLS } from '../../src/commands/shared/record-tools.ts';
import { TOOLS } from '../../src/core/evidence/list.ts';
import { offeredTools } from '../../src/core/evidence/offers.ts';
import { apiVersionOf, KINDS } from '../../src/core/kinds/kinds.ts';
import { VERBS } from '../../src/core/verbs/verbs.ts';
import { FORGES } from '../../src/entry/forges.ts';
import { loadStages } from '../../src/stages/stages.ts';
import { blocks, code, codes, table } from './markdown.ts';
import { SchemaPage } from './schema.ts';

const STAGES = await loadStages();

const yes = (holds: unknown): string => (holds ? 'yes' : '');

export function kinds(): string {
  return blocks(
    '# Kubernetes kinds',
    "Pullcord knows these kinds of object. Besides them, it reads only its own Lease and, in `pullcord discover`, Argo CD's Applications and Flux's Kustomizations, HelmReleases and GitRepositories.",
    table(
      ['Kind', 'API', 'What it is', 'Watched', 'Editable', 'Alert labels'],
      KINDS.map((each) => [
        each.kind,
        code(apiVersionOf(each.kind)),
        each.description,
        yes(each.symptoms),
        yes(each.editable),
        codes(each.alerts?.labels ?? []),
      ]),
    ),
  );
}

export function verbs(): string {
  const page = new SchemaPage();
  return blocks(
    '# Verbs',
    'Each step of an action names a `verb`. Its undo restores the earlier value, unless this page says otherwise.',
    ...VERBS.map(({ name, description, fields, exactlyOne, undo }) =>
      blocks(
        `## ${code(name)}`,
        description,
        exactlyOne && `Give exactly one of ${exactlyOne.map(code).join(' and ')}.`,
        undo === 'nothing' ? 'It leaves nothing to undo.' : '',
        page.describe(z.object(fields), '', 3),
      ),
    ),
  );
}

export function forges(): string {
  return blocks(
    '# Forges',
    'Pullcord tells the forge from the address of `origin`.',
    table(
      ['Name', 'What it is', 'Set up with'],
      FORGES.map(({ name, description, setup }) => [
        code(name),
        description,
        code(setup ? `pullcord setup ${name}` : `pullcord init --${name}`),
      ]),
    ),
  );
}

export function environment(): string {
  const tableOf = (variables: Record<string, string>): string =>
    table(
      ['Variable', 'Meaning'],
      Object.entries(variables).map(([name, meaning]) => [code(name), meaning]),
    );
  return blocks(
    '# Environment variables',
    tableOf(VARIABLES),
    ...FORGES.filter(({ variables }) => tableOf(variables)).map(({ title, variables }) =>
      blocks(`## For ${title}`, tableOf(variables)),
    ),
  );
}

export function stages(): string {
  return blocks(
    '# Stages',
    '`pullcord run` runs all of these, unless you choose some with `--only`.',
    table(
      ['Stage', 'What it does'],
      Object.entries(STAGES).map(([name, { description }]) => [code(name), description]),
    ),
  );
}

export function evidence(): string {
  const offers = [...offeredTools(), ...RECORD_TOOLS];
  return blocks(
    '# Evidence tools',
    'Each tool only reads, and is about one service. A cause must cite one whose role is `live`, and `background` never counts as a source.',
    table(
      ['Tool', 'What it gives', 'Role', 'Signs'],
      TOOLS.map(({ name, description, role, signs = [] }) => [
        code(name),
        description,
        code(role),
        codes(signs.map((sign) => sign.name)),
      ]),
    ),
    '## Tools for MCP clients',
    '`pullcord mcp` serves these. A result is `ok`, `empty` or `failed`, and has `cut: true` if it was capped.',
    table(
      ['Tool', 'Arguments', 'What it gives'],
      offers.map((offer) => [
        code(offer.name),
        codes(Object.keys(z.toJSONSchema(offer.arguments).properties ?? {})),
        offer.description,
      ]),
    ),
  );
}
