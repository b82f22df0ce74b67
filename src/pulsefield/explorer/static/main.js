// The frame of the page: the picture, the choice of view, and the theme.
import { ask, report } from "./api.js";
import { showCodeOf } from "./code.js";
import { $ } from "./dom.js";
import { networkView } from "./network.js";
import { taskView } from "./tasks.js";

$("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const now = root.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.theme = now === "dark" ? "light" : "dark";
};
// A restarted explorer on the same port has a new key, and only the part after # changes.
addEventListener("hashchange", () => location.reload());

function start(catalogue) {
  const source = { picture: null, channel: null };
  const views = { network: networkView(catalogue, source), tasks: taskView(catalogue, source) };
  let view = "network";

  function show(name) {
    view = name;
    for (const part of document.querySelectorAll("[data-view]")) part.hidden = part.dataset.view !== name;
    for (const each in views) $(`show-${each}`).ariaPressed = String(each === name);
    showCodeOf(name);
    views[name]();
  }

  function adopt({ id, name, about, channels }) {
    Object.assign(source, { picture: id, channel: channels ? 0 : null });
    document.title = `${name} \u2013 pulsefield`;
    $("name").textContent = name;
    $("about").textContent = about;
    $("channel").replaceChildren(...Array.from({ length: channels }, (_, index) => new Option(index)));
    $("channels").hidden = !channels;
    $("welcome").hidden = true;
    $("work").hidden = document.querySelector("nav").hidden = false;
    show(view);
  }

  async function upload(file) {
    if (!file) return;
    if (file.size > catalogue.most_bytes) {
      throw new Error(`${file.name} is over ${catalogue.most_bytes / 2 ** 20} MiB: name it after pulsefield explore`);
    }
    adopt(await (await ask(`picture?${new URLSearchParams({ name: file.name })}`, file)).json());
  }

  for (const name in views) $(`show-${name}`).onclick = () => show(name);
  $("channel").onchange = () => {
    source.channel = Number($("channel").value);
    show(view);
  };
  $("open").onclick = $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    upload($("file").files[0]).catch(report);
    $("file").value = "";
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") upload(event.dataTransfer.files[0]).catch(report);
    });
  }
  if (catalogue.picture) adopt(catalogue.picture);
  else $("welcome").hidden = false;
}

ask("start").then((response) => response.json()).then(start).catch(report);
