import { expect, it } from 'vitest';
import { readLine } from '../../../src/core/logs/line.ts';

const SAID = 'charge failed';
const [TYPE, CAUSE] = ['TimeoutException', 'pool is full'];
const TRACE = `${TYPE}: ${CAUSE}\r\n   at Cart.Pay() in /src/Cart.cs:line 12`;
const PAIRS = Object.entries({ 'exception.type': TYPE, 'exception.message': CAUSE });
const OTLP = {
  severityNumber: 17,
  body: { stringValue: SAID },
  attributes: PAIRS.map(([key, stringValue]) => ({ key, value: { stringValue } })),
};
const textOf = (record) => readLine(JSON.stringify(record)).text;

// prettier-ignore
it.each(Object.entries({
  'Serilog, compact': { '@t': 'x', '@mt': SAID, '@l': 'Error', '@x': TRACE, Message: 'a property' },
  'Serilog, rendered': { '@t': 'x', '@m': SAID, '@i': 'a1', '@l': 'Error', '@x': TRACE },
  'Serilog, in full': { Level: 'Error', MessageTemplate: SAID, Exception: TRACE, Properties: {} },
  '.NET': { LogLevel: 'Error', Message: SAID, Exception: TRACE.replace('\r\n', ' '), State: { Message: 'x' } },
  tracing: { level: 'ERROR', fields: { message: SAID, error: `${TYPE}: ${CAUSE}` }, target: 'cart' },
  OpenTelemetry: { body: SAID, severity_text: 'ERROR', attributes: { ...Object.fromEntries(PAIRS), message: 'x' } },
  'OpenTelemetry, with a map': { body: { message: SAID }, severityNumber: 18, attributes: { 'exception.stacktrace': TRACE } },
  'OpenTelemetry for Go': { Severity: 17, Body: { Type: 'String', Value: SAID }, Attributes: PAIRS.map(([Key, Value]) => ({ Key, Value: { Type: 'String', Value } })) },
  OTLP,
  'OTLP, in a batch': { resourceLogs: [{ scopeLogs: [{ logRecords: [{ severityNumber: 9, body: { stringValue: 'ok' } }, OTLP] }] }] },
  ECS: { 'log.level': 'error', message: SAID, 'error.type': TYPE, 'error.message': CAUSE, event: { dataset: 'a' } },
  GELF: { version: '1.1', short_message: SAID, level: 3, exception: TRACE },
  Logback: { level: 'ERROR', message: 'charge {}', formattedMessage: SAID, throwable: { className: TYPE, message: CAUSE } },
  Logstash: { level: 'ERROR', level_value: 40_000, message: SAID, stack_trace: TRACE },
  Log4j: { level: 'ERROR', message: SAID, thrown: { name: TYPE, message: CAUSE } },
  Monolog: { message: SAID, level: 400, context: { exception: { class: TYPE, message: CAUSE } } },
  pino: { level: 50, msg: SAID, err: { type: TYPE, message: CAUSE, stack: TRACE } },
  winston: { level: 'error', message: SAID, stack: TRACE },
  structlog: { level: 'error', event: SAID, exception: [{ exc_type: TYPE, exc_value: CAUSE }] },
  Loguru: { text: 'x', record: { message: SAID, level: { name: 'ERROR', no: 40 }, exception: { type: TYPE, value: CAUSE } } },
  'Cloud Logging': { severity: 'ERROR', jsonPayload: { message: SAID, error: TRACE } },
  hclog: { '@level': 'error', '@message': SAID, error: TRACE },
  MongoDB: { t: { $date: 'x' }, s: 'E', ctx: 'conn1', msg: SAID, attr: { error: TRACE } },
  'the journal': { PRIORITY: '3', MESSAGE: `${SAID}: ${TYPE}: ${CAUSE}` },
}))('reads the level, message and exception of %s', (_, record) => {
  expect(textOf(record)).toBe(`ERROR ${SAID}: ${TYPE}: ${CAUSE}`);
});

it.each([
  { '@t': 'x', '@mt': SAID },
  { LogLevel: 'Information', Message: SAID },
  { severityNumber: 9, body: SAID },
  { level: 6, short_message: SAID },
  { level: 200, message: SAID },
  { level: '30', msg: SAID },
])('takes %j for information, which is never trouble', (record) => {
  expect(textOf(record)).toBe(`INFO ${SAID}`);
});

it("gives an exception that has no message, and never takes a request's body for one", () => {
  expect(textOf({ level: 50, err: { type: TYPE, message: CAUSE } })).toBe(
    `ERROR ${TYPE}: ${CAUSE}`,
  );
  const request = { level: 'info', method: 'POST', body: 'a=1' };
  expect(textOf(request)).toBe(JSON.stringify(request));
  expect(textOf({ ...request, msg: 'served' })).toBe('INFO served');
});
