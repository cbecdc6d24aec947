// A proxy that adds TASKRIG_TOKEN to each request, since the conformance suite cannot send one.
// Takes the server's URL, and prints its own. Every other header passes unchanged.
import http from "node:http";
import process from "node:process";
import { URL } from "node:url";

const server = new URL(process.argv[2]);

const proxy = http.createServer((request, response) => {
  const headers = [...request.rawHeaders, "Authorization", `Bearer ${process.env.TASKRIG_TOKEN}`];
  const onward = http.request(new URL(request.url, server), { method: request.method, headers });
  onward.on("response", (answer) => {
    response.writeHead(answer.statusCode, answer.rawHeaders).flushHeaders();
    answer.pipe(response);
  });
  onward.on("error", () => response.destroy());
  response.on("close", () => onward.destroy());
  request.pipe(onward);
});

proxy.listen(0, "127.0.0.1", () => {
  process.stdout.write(`http://127.0.0.1:${proxy.address().port}${server.pathname}\n`);
});
