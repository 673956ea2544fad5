import { messageOf } from '../../core/base/errors.ts';
import type { Config } from '../../core/config/config.ts';
import type { ManifestSource } from '../../core/config/manifests.ts';
import { declarationOf } from '../../core/config/services.ts';
import { flawOfSource } from '../../core/edit/manifests/plan.ts';
import type { ManifestReader } from '../../ports/manifest-reader.ts';
import type { Finding } from '../../present/findings.ts';
import { readSource } from '../../store/manifests.ts';
import { link } from './link.ts';

const MANIFESTS = link('manifests');

/** Reads each source as a proposal would. `advice` is what else to check on this forge when one cannot be read. */
export async function checkManifests(
  manifests: ManifestReader,
  config: Config,
  only: string | undefined,
  advice?: string,
): Promise<Finding[]> {
  async function checkSource(source: ManifestSource): Promise<Finding> {
    const { service, repository = 'this repository', path } = source;
    const workload = declarationOf(config, service)?.workload.name ?? service;
    try {
      const flaw = flawOfSource(await readSource(manifests, source), source, workload);
      if (flaw === undefined)
        return MANIFESTS.ok(`${service}: found at ${path || 'the root'} in ${repository}.`);
      const fix = 'Correct its entry under "manifests" in the catalog.';
      return MANIFESTS.fail(`${service}: in ${repository}, ${flaw}.`, fix);
    } catch (error) {
      const fix = `See that ${repository} and its branch exist${advice === undefined ? '' : ` and, ${advice}`}.`;
      return MANIFESTS.fail(`${service}: ${messageOf(error)}`, fix);
    }
  }

  const findings: Finding[] = [];
  for (const source of config.manifests)
    if (only === undefined || (source.environment ?? only) === only)
      findings.push(await checkSource(source));
  return findings;
}
