import { digest } from '../base/json.ts';
import { likeness, soleDifference, tellsWhatHappened } from './likeness.ts';
import { scan, WILDCARD, type Word } from './words.ts';

/** Limit: `pullcord patterns` keeps this many templates, and then drops rare ones with a warning. */
export const MAX_TEMPLATES = 2000;
const MAX_SHAPES = 32;
/** A place that has held this many different words holds a value, whatever they look like. */
const MAX_SIBLINGS = 6;

const LEARNED = { text: WILDCARD, learned: true } as const;

export interface Template {
  /** It stays the same as the template grows more general. */
  readonly id: string;
  words: Word[];
  count: number;
  /** How many lines the miner had seen when this last matched. */
  lastUsed: number;
  /** Shapes that are known to match. */
  shapes: number[];
}

export interface MinerState {
  lines: number;
  evicted: number;
  templates: Template[];
}

/** It holds words from the log, so redact it before it is shown or recorded. */
export function templateText({ words }: Template): string {
  return words
    .map(({ before, text }) => before + text)
    .join('')
    .trim();
}

/** Groups log messages by the statement that printed them, in one pass, in the manner of Drain. */
export class TemplateMiner {
  readonly #capacity: number;
  readonly #byId = new Map<string, Template>();
  readonly #byShape = new Map<number, Template>();
  readonly #byLength = new Map<number, Set<Template>>();
  #lines: number;
  #evicted: number;

  constructor(state?: MinerState, capacity = MAX_TEMPLATES) {
    this.#capacity = capacity;
    this.#lines = state?.lines ?? 0;
    this.#evicted = state?.evicted ?? 0;
    for (const template of structuredClone(state?.templates ?? [])) this.#index(template);
  }

  /** Learns from a message, and gives its template. */
  add(message: string): Readonly<Template> {
    const shape = scan(message);
    const template = this.#byShape.get(shape) ?? this.#learn(message, shape);
    template.count++;
    template.lastUsed = ++this.#lines;
    return template;
  }

  snapshot(): MinerState {
    const templates = structuredClone([...this.#byId.values()]);
    return { lines: this.#lines, evicted: this.#evicted, templates };
  }

  #learn(message: string, shape: number): Template {
    const words: Word[] = [];
    // V8 keeps a whole string alive for the sake of a slice of it, so slice a short copy.
    scan(structuredClone(message.slice(0, 4096)), words);
    const template = this.#closest(words) ?? this.#create(words);
    template.words.forEach((word, index) => {
      if (word.text !== words[index]?.text) Object.assign(word, LEARNED);
    });
    if (template.shapes.length < MAX_SHAPES) {
      template.shapes.push(shape);
      this.#byShape.set(shape, template);
    }
    return template;
  }

  #closest(words: Word[]): Template | undefined {
    let best: Template | undefined;
    let most = 0;
    for (const template of this.#byLength.get(words.length) ?? []) {
      const shared = likeness(template.words, words) ?? 0;
      if (shared > most) [best, most] = [template, shared];
    }
    return best;
  }

  #create(words: Word[]): Template {
    const crowded = this.#crowdedPlace(words);
    const general = words.map((word, index) =>
      index === crowded ? { ...word, ...LEARNED } : word,
    );
    // From the words, so that a template that was evicted comes back under the id that it had.
    const id = digest(general.map(({ text }) => text).join(' '), 12);
    const known = this.#byId.get(id);
    if (known) return known;
    if (this.#byId.size >= this.#capacity) this.#evict();
    return this.#index({ id, words: general, count: 0, lastUsed: 0, shapes: [] });
  }

  #crowdedPlace(words: Word[]): number | undefined {
    // With fewer than two words beside it, too little would be left to call a template.
    if (words.filter(({ text }) => text !== WILDCARD && text !== '').length < 3) return undefined;
    const siblings = new Map<number, number>();
    for (const template of this.#byLength.get(words.length) ?? []) {
      const place = soleDifference(template.words, words);
      if (place === undefined || tellsWhatHappened(words[place]?.text ?? '')) continue;
      const count = (siblings.get(place) ?? 0) + 1;
      if (count >= MAX_SIBLINGS) return place;
      siblings.set(place, count);
    }
    return undefined;
  }

  #index(template: Template): Template {
    const { length } = template.words;
    this.#byId.set(template.id, template);
    this.#byLength.set(length, (this.#byLength.get(length) ?? new Set<Template>()).add(template));
    for (const shape of template.shapes) this.#byShape.set(shape, template);
    return template;
  }

  /** Drops a tenth. One-offs go first, so that a flood of junk doesn't push out what recurs. */
  #evict(): void {
    const doomed = [...this.#byId.values()]
      .sort((a, b) => Number(a.count > 1) - Number(b.count > 1) || a.lastUsed - b.lastUsed)
      .slice(0, Math.ceil(this.#capacity / 10));
    for (const template of doomed) {
      this.#byId.delete(template.id);
      this.#byLength.get(template.words.length)?.delete(template);
      for (const shape of template.shapes) this.#byShape.delete(shape);
    }
    this.#evicted += doomed.length;
  }
}
