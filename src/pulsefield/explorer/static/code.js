// The panel that gives the current view as a command, as Python or as a preset.
import { $ } from "./dom.js";

const buttons = [...document.querySelectorAll("[data-form]")];
const code = {};
let view = "network";
let chosen = "command";

function draw() {
  // A preset holds a network, and a task chooses its own.
  const form = view === "tasks" && chosen === "preset" ? "command" : chosen;
  for (const button of buttons) {
    button.ariaPressed = String(button.dataset.form === form);
    button.hidden = view === "tasks" && button.dataset.form === "preset";
  }
  $("code").textContent = code[view]?.[form] ?? "";
  $("copy").disabled = !code[view];
  $("copied").textContent = "";
}

export function setCode(owner, forms) {
  code[owner] = forms;
  draw();
}

export function showCodeOf(owner) {
  view = owner;
  draw();
}

for (const button of buttons) {
  button.onclick = () => {
    chosen = button.dataset.form;
    draw();
  };
}

$("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText($("code").textContent);
    $("copied").textContent = "Copied";
  } catch {
    getSelection().selectAllChildren($("code"));
    $("copied").textContent = "The browser kept the clipboard closed: press Ctrl-C";
  }
};
