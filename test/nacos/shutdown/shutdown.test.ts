// Vitest runs one file at a time on two cores, and these tests mostly wait. As one file they all share
// a pool of running tests, the longest first. Choose among them with -t.
import './own-values.ts';
import './long-caches.ts';
import './comebacks.ts';
import './restore.ts';
import './admission.ts';
import './unseen-callers.ts';
import './pollers.ts';
import './registers-as.ts';
import './true-answers.ts';
import './hold.ts';
import './faults.ts';
import './app-report.ts';
import './acknowledgements.ts';
import './declarations.ts';
import './withdraw.ts';
import './many-registrations.ts';
import './discovery.ts';
import './hidden-registrations.ts';
import './lifecycle.ts';
import './drain.ts';
import './open-routes.ts';
import './access.ts';
import './scene.ts';
