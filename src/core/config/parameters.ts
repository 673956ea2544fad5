import type { Parameters } from '../verbs/fields.ts';
import type { Action } from './catalog.ts';

export function defaultParameters(action: Action): Parameters {
  return Object.fromEntries(
    Object.entries(action.parameters).map(([name, bounds]) => [name, bounds.default]),
  );
}

export function parameterMistakes(action: Action, parameters: Parameters): string[] {
  const unknown = Object.keys(parameters).filter((name) => !Object.hasOwn(action.parameters, name));
  return [
    ...unknown.map((name) => `${action.name} has no parameter ${name}`),
    ...Object.entries(action.parameters).flatMap(([name, { min, max }]) => {
      const value = parameters[name];
      const fits = value !== undefined && Number.isInteger(value) && value >= min && value <= max;
      return fits
        ? []
        : [`${name} must be a whole number from ${min} to ${max}, not ${value ?? 'missing'}`];
    }),
  ];
}
