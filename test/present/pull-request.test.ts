import fc from 'fast-check';
import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { parseFragment } from 'parse5';
import { describe, expect, it } from 'vitest';
import { sendCommand } from '../../src/commands/send-command.ts';
import * as story from '../../src/present/commit-messages.ts';
import { formatMessage } from '../../src/present/commit.ts';
import { describeDecision, statusDescription, statusesOf } from '../../src/present/decision.ts';
import { noticeOf, slackMessage } from '../../src/present/notice.ts';
import { progressOf } from '../../src/present/progress.ts';
import { pullBody, pullTitle } from '../../src/present/pull-request.ts';
import { dashboardBody } from '../../src/present/status.ts';
import { markdown } from '../../src/present/style.ts';
import { offerFor, overload, rulesWith } from '../support/cases.ts';

const badDeploy = await offerFor(
  'cart',
  ({ shop }) => shop.release('cart', 'shop/cart:1.1.0', { defect: 'errors' }),
  { settings: { detection: { groupWait: '3m' } } },
);
const forced = await offerFor(
  'catalog',
  async (world) => {
    overload(world);
    await world.pull('catalog');
    const words = 'scale-up add=4 --force The sale starts at four'.split(' ');
    await world.noticed(
      await sendCommand(await world.context(), undefined, 'propose', 'catalog', words),
    );
  },
  { policy: { breakGlass: { teams: ['acme/sre'] } } },
);
const dryRun = await offerFor('search', ({ shop }) => shop.hang('search'), {
  policy: { live: {}, singleOperator: true },
});

describe('the pull request', () => {
  it.each([
    ['roll-back', badDeploy],
    ['forced-scale-up', forced],
    ['dry-run-restart', dryRun],
  ])('for a %s reads as expected', async (name, { pull }) => {
    await expect(`# ${pull.title}\n\n${pull.body}\n`).toMatchFileSnapshot(`expected/${name}.md`);
  });
});

/** Everything that Pullcord writes about one incident, with `text` wherever outside text can be. */
function writtenWith(text, times = 1) {
  const many = (item) => Array(times).fill(item);
  const { pitch } = forced;
  const by = { id: '7', login: text, bot: false };
  const signals = [{ ...pitch.incident.signals[0], name: text, summary: text, labels: { text } }];
  const revision = { ...badDeploy.pitch.proposal.steps[0].before, images: many(text) };
  const steps = many({ ...badDeploy.pitch.proposal.steps[0], before: revision, after: revision });
  const proposal = {
    ...{ ...pitch.proposal, steps, forced: text, requestedBy: by },
    prediction: {
      ...pitch.proposal.prediction,
      clears: many(text),
      disturbed: many({ service: 'a_'.repeat(126), path: many('a_'.repeat(126)) }),
    },
  };
  const failed = { handle: 'events:shop/x', tool: 'events', query: text, at: 0 };
  const evidence = many({ handle: failed.handle, shows: text });
  const diagnosis = {
    ...pitch.diagnosis,
    hypotheses: [1, ...many(1)].map(() => ({ ...pitch.diagnosis.hypotheses[0], evidence })),
    observations: [
      ...pitch.diagnosis.observations,
      ...many({ ...failed, arguments: {}, result: { status: 'failed', error: text } }),
    ],
  };
  const declined = {
    ...diagnosis,
    choice: undefined,
    declined: { code: 'ambiguous', reason: text },
  };
  const ack = { kind: 'command', at: 0, by, command: { name: 'ack' } };
  const execution = { at: 0, proposal, steps, approvers: [by] };
  const observed = { firing: many(text), troubled: many({ service: text, alert: text, at: 0 }) };
  const outcome = { at: 0, result: 'failed', reason: text, observed, verdict: 'deviation' };
  const undo = { at: 0, result: 'refused', reason: text, steps };
  const attempt = { number: 1, diagnosis, execution, outcome, undo };
  const opening = { ...pitch.incident.opening, signals };
  const incident = { ...pitch.incident, opening, signals, events: [ack], attempts: [attempt] };
  const reasons = many({ rule: 'scope', message: text, clear: text });
  const check = { state: 'failure', summary: text, reasons };
  const decision = { governance: check, approval: check, notes: many(`${text} too`) };
  const problems = many({ file: text, line: 1, message: text, fix: text });
  const stopped = { ...RULES.config, killSwitch: { engaged: true, reason: text.slice(0, 500) } };
  const dashboard = (rules) =>
    dashboardBody('production', {
      ...{ rules, pulls: new Map(), background: [], mutes: [], troubles: many(text), now: 0 },
      incidents: [...many(incident), { ...incident, attempts: [{ diagnosis: declined }] }],
    });
  const offer = { ...pitch, incident, diagnosis, proposal };
  return {
    title: pullTitle(offer),
    statuses: statusesOf(decision),
    slack: slackMessage(noticeOf(incident, { kind: 'undo', attempt, at: 0 })).text,
    bodies: [
      pullBody(offer, markdown),
      progressOf(attempt, markdown),
      describeDecision(decision, markdown),
      dashboard({ ok: true, config: stopped }),
      dashboard({ ok: false, problems }),
    ],
    commits: [
      story.signalsMessage([{ id: incident.id, opens: true, signals }]),
      story.diagnosisMessage(incident, diagnosis),
      story.diagnosisMessage(incident, declined),
      story.claimMessage(incident, execution),
      story.outcomeMessage(incident, attempt, outcome),
      story.commandMessage(incident, ack),
    ].map(formatMessage),
  };
}

const RULES = rulesWith();

/** The elements that GitHub's Markdown and then a browser make of it, and the text that is shown. */
function rendered(source) {
  const options = { extensions: [gfm()], htmlExtensions: [gfmHtml()], allowDangerousHtml: true };
  const shapeOf = ({ nodeName, childNodes = [] }) =>
    nodeName === '#text' ? '' : `${nodeName}(${childNodes.map(shapeOf).join('')})`;
  const textOf = ({ value = '', childNodes = [] }) => value + childNodes.map(textOf).join('');
  const document = parseFragment(micromark(source, options));
  return { shape: shapeOf(document), text: textOf(document) };
}

/** Mentions, references to issues, orders to skip CI, and addresses that become links. */
const ACTED_ON =
  /(?<![a-z0-9])@[a-z0-9]|(#|\bGH-|\/issues\/|\/pull\/)\d|\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|skip-checks|:\/\/|www\.|\w@\w+\.\w/i;

// prettier-ignore
const PIECES = [
  '@oncall', '@acme/sre', '&#64;oncall', '&commat;oncall', 'fixes #1', 'closes acme/ops#2', 'GH-3', '&num;4',
  'https://example.com/acme/ops/issues/5', 'www.example.com', 'oncall@example.com', '<https://example.com>',
  '[skip ci]', '[ci\tskip]', '[no ci]', '\n\nskip-checks: true', '\n\nApprovers: lead', '<!channel>',
  '![a](b.png)', '[a](b)', '[a]: b', '[^1]', '[x] ', '<img src=b>', '</details>', '<!--', '-->',
  '`', '``', '\n```\n', '~~~', '*', '**', '_', '~~', '\\', '|', '\n', '\r', '\u2028', '\u202e', '\ud800',
  '# ', '> ', '- ', '+ ', '1.', '1) ', '---', '===', ':-:', '    ', ' ', '!', '@', '#', '[', 'a', '7',
];

describe('outside text', () => {
  const plain = writtenWith('text');
  const shapes = plain.bodies.map((body) => rendered(body).shape);
  const linesOf = (message) => message.split(/[\n\r\u2028]/).length;

  function expectHarmless(text) {
    const { title, bodies, commits, slack } = writtenWith(text);
    const pages = bodies.map(rendered);
    expect(pages.map(({ shape }) => shape)).toEqual(shapes);
    // A squash copies the title and the body, as they are, into a commit.
    for (const written of [title, ...commits, bodies[0], ...pages.map((page) => page.text)]) {
      expect(written).not.toMatch(ACTED_ON);
      expect(written).not.toMatch(/[\p{Cs}\p{Bidi_Control}]/u);
    }
    expect([title, ...commits].map(linesOf)).toEqual([plain.title, ...plain.commits].map(linesOf));
    expect(slack).not.toMatch(/[<>]|:\/\//);
  }

  it('is checked by a parser and a pattern that notice when it is not escaped', () => {
    expect(rendered('![a](b.png) www.example.com').shape).toContain('img()a()');
    expect(rendered('&#64;oncall').text).toMatch(ACTED_ON);
  });

  it('adds no element, mention, reference, link or trailer, wherever it is put', () => {
    const text = fc
      .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 6 })
      .map((pieces) => pieces.join(''))
      .filter((joined) => /[!-~]/.test(joined));
    fc.assert(fc.property(text, expectHarmless), {
      numRuns: 15,
      examples: [[PIECES.slice(0, 9).join(' ')], [PIECES.slice(9, 24).join(' ')]],
    });
  });

  it('reads back as itself, and as nothing else, at the start of a line or in a span', () => {
    const page = (text) =>
      rendered(
        `- ${markdown.text(text)}\n  ${markdown.text(text)}\n\n${markdown.strong(text)} ${markdown.code(text)}`,
      );
    const { shape } = page('text');
    const visible = PIECES.filter((piece) => /^[!-~][ -~]*$/.test(piece)).map((piece) =>
      piece.trim(),
    );
    const pairs = fc.array(fc.constantFrom(...visible), { minLength: 1, maxLength: 3 });
    fc.assert(
      fc.property(pairs, (pieces) => {
        const text = pieces.join('');
        const found = page(text);
        expect(found.shape).toBe(shape);
        expect(found.text).not.toMatch(ACTED_ON);
        expect(found.text.replaceAll('\u200b', '').split(text)).toHaveLength(5);
      }),
      { numRuns: 160, examples: visible.map((piece) => [[piece]]) },
    );
  });

  it('is cut to what a status can hold', () => {
    expect(statusDescription(`😀\n${'a'.repeat(200)}`)).toBe(`? ${'a'.repeat(137)}…`);
  });

  it.each(['&', '`'])("made of %s keeps everything within GitHub's limits", (unit) => {
    const { title, bodies, statuses } = writtenWith(unit.repeat(1600), 40);
    expect(title.length).toBeLessThanOrEqual(256);
    for (const { length } of bodies) expect(length).toBeLessThan(65_000);
    for (const { description } of statuses) expect(description.length).toBeLessThanOrEqual(140);
    expect(bodies[0]).toMatch(/Before you merge.*<\/details>$/s);
  });
});
