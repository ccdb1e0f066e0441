// What the sidecar relies on in a server. These tests mostly wait, and as one file they do so side by side.
import './writes.ts';
import './subscribers.ts';
import './subscriber-clients.ts';
import './discovery.ts';
import './auth.ts';
