// The API client.

const RESPONSE_TIMEOUT_MS = 3000;
const RECONNECT_DELAY_MS = 1000;

/** Resolves to the JSON response from `/api/${path}`, or rejects with a message for the user. */
export async function requestJson(method, path, body) {
  const isFile = body instanceof Blob;
  const response = await fetch(`/api/${path}`, {
    method,
    body: isFile ? body : JSON.stringify(body),
    headers: isFile ? {} : { "content-type": "application/json" },
    signal: AbortSignal.timeout(isFile ? 120_000 : 5000),
  }).catch(() => Promise.reject(new Error("Masthead does not answer")));
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type")?.includes("json");
  const { message, detail } = isJson ? await response.json() : { detail: await response.text() };
  throw new Error(message ?? detail);
}

/** Requests a view state whenever `onState` has finished with the last. Reconnects indefinitely. */
export function subscribeToViewStates({ getViewRequest, onState, onDisconnect }) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/screen`);
  let watchdog;
  const dropConnection = () => {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = socket.onopen = null;
    socket.close();
    onDisconnect();
    setTimeout(() => subscribeToViewStates({ getViewRequest, onState, onDisconnect }), RECONNECT_DELAY_MS);
  };
  // A dead wireless link never closes the socket, and an exception in `onState` stops the requests.
  const resetWatchdog = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(dropConnection, RESPONSE_TIMEOUT_MS);
  };
  const sendRequest = () => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(getViewRequest()));
  resetWatchdog();
  socket.onopen = sendRequest;
  socket.onclose = dropConnection;
  socket.onmessage = async ({ data }) => {
    resetWatchdog();
    await onState(JSON.parse(data));
    sendRequest();
  };
}
