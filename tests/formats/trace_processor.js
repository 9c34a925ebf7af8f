// Runs Perfetto's trace processor, as built for a browser's worker, on one stream of requests.
// usage: node trace_processor.js FOLDER <requests >replies
// It gets no network: all that it can fetch are the files of FOLDER.
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const read = (name) => fs.readFileSync(path.join(process.argv[2], path.basename(name)));
const worker = vm.createContext({
  WorkerGlobalScope: class {},
  location: {href: 'worker.js'},
  console: {log() {}, warn: console.error, error: console.error},
  XMLHttpRequest: class {
    open(method, name) { this.response = read(name); }
    send() {}
  },
  crypto: require('crypto').webcrypto,
  performance, setTimeout, clearTimeout, TextDecoder, TextEncoder,
});
vm.runInContext('var self = globalThis;', worker);
vm.runInContext(read('engine_bundle.js').toString(), worker);

// Nothing else is left to do once it has been compiled and started.
process.once('beforeExit', () => {
  const port = {postMessage: (reply) => process.stdout.write(Buffer.from(reply))};
  worker.onmessage({data: port});
  port.onmessage({data: vm.runInContext('Uint8Array', worker).from(fs.readFileSync(0))});
});
