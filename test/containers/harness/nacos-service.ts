import { dirname } from 'node:path';
import { IMAGES } from '../../../lab/containers/engines.ts';
import { homeOf } from '../../../lab/jdk.ts';
import { buildLine } from '../../../lab/nacos/build.ts';
import { configureNode } from '../../../lab/nacos/settings.ts';
import { NACOS_PORT } from '../../../lab/kubelet/ports.ts';

/**
 * A compose service that stands in for the nacos/nacos-server image, which the lab cannot pull:
 * the same real Nacos as in the other tests, with its JDK mounted into the base image.
 */
export async function nacosService(home: string) {
  const program = await buildLine('2');
  const folders = [homeOf(program.java), dirname(program.classpath.split(':')[0])];
  return {
    image: IMAGES.NODE_IMAGE,
    command: [program.java, ...(await configureNode(program, home, '0.0.0.0', NACOS_PORT))],
    volumes: [`${home}:${home}`, ...folders.map((folder) => `${folder}:${folder}:ro`)],
  };
}
