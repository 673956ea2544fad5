// As with secrets, every pattern must stay linear on hostile text.

/** What follows the `@` in a cluster's host name, a service account or `logo@2x.png`. */
const NO_MAILBOX = String.raw`(?:[\w.-]{1,253}\.(?:svc|cluster\.local|gserviceaccount\.com)|\d(?:\.\d)?x\.(?:png|jpe?g|gif|svg|webp|avif))(?![\w-]|\.\w)`;

/** An email address, which a git remote, a RabbitMQ node and a systemd unit only resemble. */
const EMAIL = new RegExp(
  String.raw`(?:(?<![\p{L}\d_.%+-])|(?<=%3[Dd]|%2[0CcFf]))(?!(?:git|rabbit)@)[\p{L}\d_.%+-]{1,64}(?:@|%(?:25)?40)(?!${NO_MAILBOX})` +
    String.raw`(?:[\p{L}\d-]{1,63}\.){1,8}(?!(?:service|slice|socket|timer)\b)\p{L}{2,24}(?![\p{L}\d])`,
  'gu',
);

/** Not a part of a hash, a fraction or a longer number. */
const CARD =
  /(?:(?<![a-z\d]|\d[.-])|(?<=card|pan|%3D|%2[02]))(?:(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d\d([ -]?)\d{4}\1\d{4}\1\d{4}|3[046-9]\d\d([ -]?)\d{6}\2\d{4,5})(?![a-z\d]|[.-]\d)/gi;

function passesLuhn(number: string): boolean {
  const digits = (number.match(/\d/g) ?? []).map(Number).reverse();
  const doubled = digits.map((digit, index) => (index % 2 === 0 ? digit : digit * 2));
  return doubled.reduce((sum, value) => sum + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}

/** Puts `mask` in place of email addresses and card numbers. */
export function maskPersonalData(text: string, mask: string): string {
  const rest = /@|%(?:25)?40/.test(text) ? text.replace(EMAIL, mask) : text;
  return rest.replace(CARD, (number) => (passesLuhn(number) ? mask : number));
}
