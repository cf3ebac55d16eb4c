// Requests to the server, which alone knows the rules. A refusal is thrown with the server's reason.

async function send(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is trevite play still running?");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const get = async (path) => (await send(path)).json();

export const download = async (path) => (await send(path)).blob();

/** `data` is an object, or a file of JSON. */
export async function post(path, data = {}) {
  const body = data instanceof Blob ? data : JSON.stringify(data);
  return (await send(path, { method: "POST", headers: { "content-type": "application/json" }, body })).json();
}

/** A table that this fails to close expires by itself. */
export const close = (key) => send(`tables/${key}`, { method: "DELETE", keepalive: true }).catch(() => {});
