// Requests to the server, and the line that shows what went wrong.
import { $ } from "./dom.js";

export async function ask(path, body) {
  const state = body !== undefined && !(body instanceof File);
  const response = await fetch(`api/${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: { "X-Key": location.hash.slice(1), ...(state && { "Content-Type": "application/json" }) },
    body: state ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new Error("the explorer has stopped: start pulsefield explore again");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export function report(error) {
  $("error").textContent = error?.message ?? "";
  $("error").hidden = !error;
}

// Runs `job` one at a time. Calls that come meanwhile become one more run, so a dragged slider
// never builds a queue and its last value is always shown.
export function latest(element, job) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    element.ariaBusy = "true";
    while (wanted) {
      wanted = false;
      try {
        await job();
        element.classList.remove("failed");
      } catch (error) {
        element.classList.add("failed");
        report(error);
      }
    }
    running = false;
    element.ariaBusy = "false";
  };
}
