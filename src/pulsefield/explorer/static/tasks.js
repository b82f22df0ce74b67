// The second view: an image task, before and after.
import { ask, latest, report } from "./api.js";
import { setCode } from "./code.js";
import { $, choice, make, slider } from "./dom.js";

export function taskView(catalogue, source) {
  let options;

  const update = latest($("tasks"), async () => {
    const state = structuredClone({ ...source, task: $("task").value, options });
    $("summary").textContent = "working\u2026";
    $("downloads").replaceChildren();
    setCode("tasks", null);
    const done = await (await ask("task", state).finally(() => ($("summary").textContent = ""))).json();
    for (const name of ["before", "after"]) $(name).src = done[name];
    await $("after").decode();
    const { naturalWidth: width, naturalHeight: height } = $("after");
    $("compare").style.setProperty("--aspect", width / height);
    $("compare").classList.toggle("coarse", Math.max(width, height) < 200);
    $("summary").textContent = done.summary;
    $("downloads").replaceChildren(
      ...done.files.map((file) =>
        make("button", { className: "primary", title: file, onclick: () => download(state, file).catch(report) }, file),
      ),
    );
    setCode("tasks", done.code);
    report(null);
  });

  async function download(state, file) {
    const href = URL.createObjectURL(await (await ask("download", { ...state, file })).blob());
    make("a", { href, download: file }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  function drawControls() {
    const task = catalogue.tasks[$("task").value];
    options = {};
    $("task-about").textContent = task.about;
    $("task-options").replaceChildren(
      ...task.options.map((control) => (control.choices ? choice : slider)("task", control, options, update)),
    );
  }

  $("task").append(...Object.entries(catalogue.tasks).map(([name, task]) => new Option(task.title, name)));
  drawControls();
  $("task").onchange = () => {
    drawControls();
    update();
  };
  $("divide").oninput = () => $("compare").style.setProperty("--divide", `${$("divide").value}%`);
  return update;
}
