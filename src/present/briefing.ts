import type { Hypothesis } from '../core/api/v1/diagnosis.ts';
import type { Observation } from '../core/api/v1/observation.ts';
import { truncate } from '../core/base/text.ts';
import { toInstant } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { isIn } from '../core/config/scope.ts';
import { candidateOf, causeName, type Ranking } from '../core/reason/gate.ts';
import type { Investigation } from '../core/reason/investigation.ts';
import { oneLine } from './escape.ts';
import { blocks, within } from './style.ts';
import { outputOf, outputText } from './tool-output.ts';

// Characters. However large the cluster, its logs or the catalog, a briefing stays under 50,000.
const ROOM = { list: 3000, observations: 28_000 };

export function section(title: string, lines: string[], room = ROOM.list): string {
  return `${title}:\n${within(room, lines).join('\n') || 'None.'}`;
}

function item(text: string): string {
  return `- ${truncate(oneLine(text), 500)}`;
}

function described({ name, description }: { name: string; description: string }): string {
  return item(`${name}: ${description}`);
}

export function queriesSection({ queries }: Config): string {
  return section('Metric queries', queries.map(described));
}

function isCitedBy({ evidence }: Hypothesis, { handle }: Observation): boolean {
  return evidence.some((cited) => cited.handle === handle);
}

function observationsSection(observations: Observation[]): string {
  const texts = observations.map((found) => outputText(outputOf(found)));
  return section('Observations, each after its handle', texts, ROOM.observations);
}

/** What a model starts from. What the ranking cites comes first, in case the rest does not fit. */
export function briefing(
  { config, environment, suspects, observations }: Investigation,
  { hypotheses, abstention }: Ranking,
): string {
  const cited = observations.filter((found) => hypotheses.some((each) => isCitedBy(each, found)));
  const services = suspects.map(({ name }) => item(name));
  const actions = config.actions
    .filter((action) => isIn(action, environment))
    .map(({ name, description, failureClasses }) =>
      item(`${name}, for ${failureClasses.join(', ')}: ${description}`),
    );
  const ranking = hypotheses.map((found) =>
    item(
      `${causeName(found)} (${found.confidence}), citing ${candidateOf(found).handles.join(', ')}`,
    ),
  );
  return blocks([
    `The incident is about ${suspects[0]?.name ?? ''} in ${environment}. It is ${toInstant(observations[0]?.at ?? 0)}.`,
    section('The services that could be the cause', services),
    section('Failure classes', config.failureClasses.map(described)),
    section('Actions', actions),
    queriesSection(config),
    section('The built-in ranking', ranking),
    abstention && `It names no cause: ${truncate(oneLine(abstention.reason), 500)}`,
    observationsSection([...new Set([...cited, ...observations])]),
  ]);
}

/** What the second pass sees: one cause and its evidence, and nothing that the first model wrote. */
export function checkBriefing(
  hypothesis: Hypothesis,
  { config, observations }: Investigation,
): string {
  const failureClass = config.failureClasses.find(({ name }) => name === hypothesis.failureClass);
  const signs = hypothesis.evidence.map(({ handle, shows }) => item(`${handle}: ${shows}`));
  return blocks([
    `The claim: ${causeName(hypothesis)}. ${failureClass?.description ?? ''}`,
    section('What is said to show it', signs),
    observationsSection(observations.filter((found) => isCitedBy(hypothesis, found))),
  ]);
}
