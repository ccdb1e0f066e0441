import { dirname, join } from 'node:path';
import { installFromConda } from './conda.ts';

/** 25 builds everything. The older two run the Nacos releases and the frameworks that were made for them. */
export type Jdk = 8 | 17 | 25;

/** The `java` of a JDK. 25 is the machine's own. The others come from JAVA8_HOME and JAVA17_HOME, or else from conda-forge. */
export async function javaOf(jdk: Jdk): Promise<string> {
  if (jdk === 25) return 'java';
  const home = process.env[`JAVA${jdk}_HOME`];
  return join(home ? join(home, 'bin') : await installFromConda(`jdk${jdk}`, `openjdk=${jdk}`), 'java');
}

/** What a container must mount to run this `java`. */
export const homeOf = (java: string): string => dirname(dirname(java));
