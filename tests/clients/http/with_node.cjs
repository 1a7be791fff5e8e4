const [method, url, body] = process.argv.slice(2);

fetch(url, { method, body: body || undefined }).then(async (reply) => {
  console.log(await reply.text(), reply.status);
});
