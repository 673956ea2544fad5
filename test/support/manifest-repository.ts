import { parseAddress } from '../../src/adapters/github/address.ts';
import { githubApp } from '../../src/adapters/github/app.ts';
import { manifestsOnGitHub } from '../../src/adapters/github/forge.ts';

/** A repository on the stand-in where every change needs a review, and nobody may bypass that. */
export async function protectedRepository(github, name, files) {
  const collaborators = { developer: 'write', reviewer: 'write' };
  const repo = await github.createRepository(name, { files, collaborators });
  repo.addRuleset({
    rules: [{ type: 'pull_request', parameters: { required_approving_review_count: 1 } }],
  });
  return repo;
}

/** The real adapter, as `pullcord run` wires it. Its clones go under `state`. */
export function manifestsOn(github, clock, state) {
  const { id: appId, privateKey } = github.app;
  return manifestsOnGitHub(
    parseAddress(`${github.url}/acme/ops.git`),
    (address) => githubApp(address, { appId, privateKey }).connect({ clock, writeSpacing: 0 }),
    state,
  );
}
