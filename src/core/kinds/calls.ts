import { firstBy, groupBy, unique } from '../base/lists.ts';
import { mappingAt, textAt, textsAt } from '../base/select.ts';
import {
  addressesIn,
  isMeant,
  isPastUser,
  plainService,
  readingsOf,
  type Address,
} from './addresses.ts';
import { serviceRef } from './definitions/service.ts';
import { podsRunBy, type ObjectIndex } from './object-index.ts';
import type { ObjectRef } from './objects.ts';
import { refOf, type Declared } from './reference.ts';
import { settingsOf, type Setting } from './settings.ts';

/** An address that an object's pods are given. */
export interface Call {
  host: string;
  port?: number;
  /** The variable or the key that holds it. */
  via: string;
  /** Where it is written, which is in the object or in a ConfigMap. */
  from: ObjectRef;
  field: string;
  /** The Service that it names, which need not exist. Left out, it names none. */
  service?: ObjectRef<'Service'>;
}

const ITSELF = /^(?:localhost|127\.[\d.]+|0\.0\.0\.0)$/;
const IP_ADDRESS = /^\d+(?:\.\d+){3}$/;
const HAS_DOMAIN = /\.[a-z]{2,}$/;
const HOST_VARIABLE = /(?:host(?:_?name)?|addr(?:ess)?)$/i;

export function settingsIn(object: Declared, index: ObjectIndex): Setting[] {
  const { namespace } = object.metadata;
  return settingsOf(podsRunBy(object)?.spec, {
    namespace,
    configMaps(name) {
      const entries = index
        .statesOf({ kind: 'ConfigMap', namespace, name })
        .flatMap((state) => Object.entries(mappingAt(state, 'data')));
      // An address counts if any state of the ConfigMap has it.
      const texts = [...groupBy(entries, ([key]) => key)].map(
        ([key, all]) => [key, unique(all.map(([, text]) => text)).join('\n')] as const,
      );
      return Object.fromEntries(texts);
    },
    portOf: (name) => textAt(index.get(serviceRef(namespace, name)), 'spec.ports.*.port'),
  });
}

/** `DB_HOST` has its port in `DB_PORT`. */
function portBeside({ name }: Setting, settings: Setting[]): number | undefined {
  const sibling = name.replace(/HOST(?:_?NAME)?$/, 'PORT');
  const { value } = settings.find((other) => other.name === sibling) ?? {};
  return sibling === name || sibling === 'PORT' ? undefined : Number(value) || undefined;
}

/** Where an address leads. Nothing, if it may be no address at all. */
function destinationOf(
  address: Address,
  setting: Setting,
  object: Declared,
  index: ObjectIndex,
): Pick<Call, 'service'> | undefined {
  const { host, form, named } = address;
  const { namespace } = object.metadata;
  const isNamespace = (name: string): boolean =>
    name === namespace || index.hasAny('Service', name);
  const readings = readingsOf(host, namespace, isNamespace).map((each) =>
    serviceRef(each.namespace ?? namespace, each.service),
  );
  const found = readings.find((each) => index.get(each));
  if (found) return isMeant(address, index.get(found)) ? { service: found } : undefined;

  const isHost =
    setting.place === 'env' && HOST_VARIABLE.test(setting.name) && setting.value === host;
  const aliases = textsAt(podsRunBy(object)?.spec, 'hostAliases.*.hostnames.*');
  if (ITSELF.test(host) || aliases.includes(host)) return undefined;
  const plain = plainService(isHost ? { ...address, form: 'url' } : address, setting);
  if (plain) return { service: serviceRef(plain.namespace ?? namespace, plain.service) };
  // A file is full of links that nothing calls.
  const isCalled = form === 'bare' ? isHost : named || (form === 'url' && setting.place !== 'file');
  if (
    !isCalled ||
    !(HAS_DOMAIN.test(host) || IP_ADDRESS.test(host)) ||
    !isPastUser(host, setting.value)
  )
    return undefined;
  const [reading] = readings;
  if (reading && isNamespace(reading.namespace)) return { service: reading };
  const services = IP_ADDRESS.test(host) ? index.ofKind('Service') : [];
  const owner = services.find((each) => textAt(each, 'spec.clusterIP') === host);
  return owner ? { service: serviceRef(owner.metadata.namespace, owner.metadata.name) } : {};
}

/** The addresses in the variables, arguments and ConfigMaps of an object's pods. */
export function callsOf(object: Declared, index: ObjectIndex): Call[] {
  const { namespace } = object.metadata;
  const settings = settingsIn(object, index);
  const calls = settings.flatMap((setting) =>
    addressesIn(setting.name, setting.value).flatMap((address): Call[] => {
      const destination = destinationOf(address, setting, object, index);
      if (!destination) return [];
      const { configMap, name, field } = setting;
      const place =
        configMap === undefined
          ? { from: refOf(object), field: `${podsRunBy(object)?.field ?? ''}.${field}` }
          : { from: { kind: 'ConfigMap', namespace, name: configMap }, field };
      const port =
        address.port ?? (address.form === 'bare' ? portBeside(setting, settings) : undefined);
      return [{ host: address.host, port, via: name || 'its arguments', ...place, ...destination }];
    }),
  );
  return firstBy(calls, ({ host, port }) => `${host}:${port ?? ''}`);
}
