import { printable } from '../../text.ts';
import type { ContainerConfig } from '../workload/container-config.ts';

const SECRET_NAME = String.raw`(?:pass(?:word|wd)?|pwd|secret|token|key|credentials?|signature)`;
const VALUE = String.raw`(?:"[^"]*"|'[^']*'|[^\s&]+)`;
const SECRET_PLACES = [
  String.raw`(${SECRET_NAME}["']?\s?[=:]\s?)${VALUE}`,
  String.raw`((?:authorization|cookie|serverIdentity)["']?: ?)[^"'\n]+`,
  String.raw`((?:^|\s)(?:-[a-z]{0,4}[upa]\s*|--[a-z-]{0,20}(?:user|bearer|${SECRET_NAME})[= ]))${VALUE}`,
  String.raw`(://[^/\s:]*:)\S{0,256}(?=@)`,
].map((pattern) => new RegExp(pattern, 'gi'));

/** Users' text made fit for a message: no credentials, and no control characters for the terminal. */
export function redact(text: string, app: ContainerConfig): string {
  const secrets = app.properties.filter(({ key }) => /password|pwd|secret|token/.test(key));
  const withoutKnown = secrets.reduce(
    (rest, { literal }) => (literal ? rest.replaceAll(literal, '***') : rest),
    text,
  );
  return printable(SECRET_PLACES.reduce((rest, place) => rest.replace(place, '$1***'), withoutKnown));
}
