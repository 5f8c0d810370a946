// Sends fetch through the proxy, on the versions of Node that ignore NODE_USE_ENV_PROXY.
'use strict';
const slot = Symbol.for('undici.globalDispatcher.1');
const original = globalThis.fetch;

function connect({ hostname, port, protocol, servername }, done) {
  const secure = protocol === 'https:';
  const host = hostname.replace(/^\[|\]$/g, '');
  port ||= secure ? 443 : 80;
  const ready = (socket, event) => {
    if (secure) {
      socket = require('tls').connect({ socket, host, servername: servername || undefined, ALPNProtocols: ['http/1.1'] });
      event = 'secureConnect';
    }
    if (!event) return done(null, socket);
    socket.once('error', done).once(event, () => done(null, socket.off('error', done)));
  };
  const proxy = secure ? process.env.HTTPS_PROXY : process.env.HTTP_PROXY;
  if (!proxy || (process.env.NO_PROXY ?? '').split(',').includes(host)) {
    return ready(require('net').connect(port, host), 'connect');
  }
  const { hostname: at, port: atPort, username, password } = new URL(proxy);
  const path = `${host.includes(':') ? `[${host}]` : host}:${port}`;
  const headers = { 'Proxy-Authorization': `Basic ${btoa(`${username}:${password}`)}` };
  require('http').request({ host: at, port: atPort, method: 'CONNECT', path, headers, agent: false })
    .once('error', done)
    .once('connect', (response, socket) => {
      if (response.statusCode === 200) return ready(socket);
      socket.destroy();
      done(new Error(response.statusMessage));
    })
    .end();
}

if (original && !process.allowedNodeEnvironmentFlags.has('--use-env-proxy') && !process.versions.bun) {
  let installed = false;
  globalThis.fetch = function fetch(...args) {
    if (!installed) {
      installed = true;
      new Headers(); // This loads the default dispatcher.
      // One that the program has chosen stays.
      if (globalThis[slot]?.constructor.name === 'Agent') globalThis[slot] = new globalThis[slot].constructor({ connect });
    }
    return original.apply(this, args);
  };
}
