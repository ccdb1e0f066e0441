import { homedir } from 'node:os';
import { join } from 'node:path';

/** Where downloads and builds are kept between runs. */
export const LAB_DIR = process.env.LAB_DIR ?? join(homedir(), '.cache', 'nacos-prestop');
