// GET /state as the sidecar serves it, with an answer that the test sets by PUT.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

let body = process.argv[2];
let version = 0;
const waiting = [];
const tag = () => `"${version}"`;
const answer = (response) => response.writeHead(200, { etag: tag() }).end(body);

createServer(async (request, response) => {
  if (request.method === 'PUT') {
    body = await text(request);
    version++;
    waiting.splice(0).forEach(answer);
  }
  if (new URL(request.url, 'http://sidecar').searchParams.get('unless') === tag()) waiting.push(response);
  else answer(response);
}).listen(18848, () => console.log('@ready'));
