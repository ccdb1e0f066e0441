/** One self-signed certificate is both the webhook's and what the API server trusts. */
import 'reflect-metadata';
import { createPrivateKey, KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import * as x509 from '@peculiar/x509';

const HOUR_MS = 3_600_000;
const LIFETIME_MS = 365 * 24 * HOUR_MS;
/** For an API server whose clock is behind. */
const BACKDATED_MS = HOUR_MS;
/** How long the certificates before a new one stay trusted, for a replica that is slow to change over. */
const OVERLAP_MS = HOUR_MS;
const MAX_TRUSTED = 5;
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** In PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export async function issue(host: string, now: number): Promise<KeyPair> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=nacos-prestop ${now}`,
    notBefore: new Date(now - BACKDATED_MS),
    notAfter: new Date(now + LIFETIME_MS),
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.SubjectAlternativeNameExtension([{ type: 'dns', value: host }]),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { cert: `${certificate.toString('pem')}\n`, key: key.toString() };
}

/** False if it is damaged, is for another name, or has less than a third of its life left. */
export function isGood({ cert, key }: KeyPair, host: string, now: number): boolean {
  try {
    const certificate = new X509Certificate(cert);
    return (
      certificate.checkPrivateKey(createPrivateKey(key)) &&
      certificate.checkHost(host) !== undefined &&
      now > Date.parse(certificate.validFrom) &&
      now < expiryOf(cert) - LIFETIME_MS / 3
    );
  } catch {
    return false;
  }
}

export function expiryOf(cert: string): number {
  return Date.parse(new X509Certificate(cert).validTo);
}

/** What the API server should trust, given what it trusts now. */
export function bundleWith(cert: string, bundle: string, now: number): string {
  const issuedAt = Date.parse(new X509Certificate(cert).validFrom) + BACKDATED_MS;
  if (bundle.includes(cert)) return now > issuedAt + OVERLAP_MS ? cert : bundle;
  const earlier = bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n/g) ?? [];
  return [...earlier, cert].slice(-MAX_TRUSTED).join('');
}
