import { messageOf } from '../base/errors.ts';
import type { Problem } from './config.ts';
import { byPath } from './files.ts';
import type { Mistake } from './mistake.ts';
import type { YamlDocument } from './yaml.ts';

const MAX_PROBLEMS = 1000;

class TooManyProblems extends Error {}

/** Collects problems, each once. It throws at the limit, which ends the work as well as the list. */
export class ProblemList {
  private readonly problems = new Map<string, Problem>();
  private readonly faulted = new Map<YamlDocument, Set<string>>();

  /** A mistake under an anchor is met once for each alias, and kept once. */
  add(problem: Problem): void {
    if (this.problems.size >= MAX_PROBLEMS) throw new TooManyProblems();
    this.problems.set(`${problem.file}:${problem.line}:${problem.message}`, problem);
  }

  /** Skips values that an earlier check faulted, so that no mistake is told twice in other words. */
  report(source: YamlDocument, mistakes: Iterable<Mistake>): void {
    const faulted = this.faulted.get(source) ?? new Set();
    const fresh: string[] = [];
    for (const { path, message, fix } of mistakes) {
      const key = JSON.stringify(path);
      if (faulted.has(key)) continue;
      fresh.push(key);
      this.add({ file: source.file, line: source.lineOf(path), message, fix });
    }
    for (const key of fresh) faulted.add(key);
    this.faulted.set(source, faulted);
  }

  /** Records why checking ended early. */
  stop(file: string, error: unknown): void {
    const [message, fix] =
      error instanceof TooManyProblems
        ? [`stopped after ${MAX_PROBLEMS} problems`, 'Fix these, then validate again.']
        : [`the file cannot be read: ${messageOf(error)}`, 'Check that it is ordinary YAML.'];
    this.problems.set(message, { file, line: 1, message, fix });
  }

  sorted(): Problem[] {
    return [...this.problems.values()].sort((a, b) => byPath(a.file, b.file) || a.line - b.line);
  }
}
