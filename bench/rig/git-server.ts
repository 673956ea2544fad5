import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

// Serves the repositories in its working folder through `git http-backend`. It is a process of its
// own, so that its CPU time is not taken for a client's. It prints its port, and then a line for
// each request.

const server = createServer((request, response) => {
  console.log(request.url);
  const [path, query = ''] = (request.url ?? '').split('?');
  const backend = spawn('git', ['http-backend'], {
    stdio: ['pipe', 'pipe', 'inherit'],
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: process.cwd(),
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: String(request.headers['git-protocol'] ?? ''),
      PATH_INFO: path,
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      REMOTE_USER: 'bench',
    },
  });
  request.pipe(backend.stdin).on('error', () => undefined);
  void buffer(backend.stdout).then((answer) => {
    const end = answer.indexOf('\r\n\r\n');
    const [, type = ''] = /Content-Type: (\S+)/.exec(answer.toString('latin1', 0, end)) ?? [];
    response.setHeader('content-type', type).end(answer.subarray(end + 4));
  });
});

server.listen(0, '127.0.0.1', () => console.log((server.address() as { port: number }).port));
