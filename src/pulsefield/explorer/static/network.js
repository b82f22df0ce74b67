// The first view: a model's controls, its run, and the step and neuron that are looked at.
import { ask, latest, report } from "./api.js";
import { chart } from "./charts.js";
import { setCode } from "./code.js";
import { $, brief, choice, slider, toggle } from "./dom.js";
import { plotNeuron } from "./neuron.js";
import { paintMaps, paintPulses, paintScales, unpack } from "./screens.js";

const USUAL_STEPS = 40;
const MILLISECONDS_A_STEP = 140;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const SWITCHES = { fast_linking: "within a step", fire_once: "then stay silent", until_fired: "stop when all have" };
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export function networkView(catalogue, source) {
  let parameters, options; // what the controls say
  let run, neuron; // what is drawn; `run.state` is the request that gave it
  let step, place, player;
  const cursors = {};

  const update = latest($("network"), async () => {
    const state = structuredClone({ ...source, model: $("model").value, parameters, options });
    state.options.steps ??= USUAL_STEPS;
    const newPicture = run?.state.picture !== state.picture;
    const newModel = newPicture || run.state.model !== state.model;
    const whole = newModel || player || run.state.channel !== state.channel;
    const response = await ask("pulses", { ...state, step: whole ? null : step }).catch((error) => {
      setCode("network", null);
      throw error;
    });
    run = { grey: run?.grey, ...unpack(await response.arrayBuffer()), state };
    if (newPicture) place = [run.height >> 1, run.width >> 1];
    if (newModel) step = tellingStep();
    report(null);
    setCode("network", run.code);
    $("network").style.setProperty("--aspect", run.width / run.height);
    $("network").classList.toggle("coarse", Math.max(run.width, run.height) < 200);
    paintMaps(run, catalogue.colours);
    showAutomatic();
    plot();
    choosePlace(...place);
  });

  // A moved slider brings only the step on show. The others are fetched when one is wanted.
  const complete = latest($("stage"), async () => {
    const begun = run;
    if (!begun.only) return;
    const { bits } = unpack(await (await ask("pulses", begun.state)).arrayBuffer());
    Object.assign(begun, { bits, only: null });
    chooseStep(step);
  });

  const follow = latest($("neuron"), async () => {
    const [row, column] = place.map((at) => at * run.stride);
    neuron = await (await ask("neuron", { ...run.state, row, column })).json();
    cursors.neuron = plotNeuron(neuron, chooseStep);
    cursors.neuron(step);
  });

  // The step in which nearest to a third of the neurons pulse: neither blank nor full.
  function tellingStep() {
    const distances = run.series.map((pulses) => Math.abs(pulses / run.neurons - 1 / 3));
    return distances.indexOf(Math.min(...distances)) + 1;
  }

  function showAutomatic() {
    for (const { name } of catalogue.models[run.state.model].sliders) {
      const [box, value] = [$(`parameter-${name}-value`), run.parameters[name]];
      if (box?.value !== "") continue;
      box.placeholder = value === undefined ? (name === "delta_e" ? "off" : "auto") : brief(value);
      if (value !== undefined) $(`parameter-${name}`).value = value;
    }
  }

  function plot() {
    const bars = run.series.map((pulses) => (100 * pulses) / run.neurons);
    cursors.signature = chart($("signature"), { bars }, chooseStep);
    chooseStep(step);
  }

  function chooseStep(wanted) {
    if (!run) return;
    const steps = run.series.length;
    step = clamp(wanted, 1, steps);
    Object.assign($("step"), { max: steps, value: step });
    $("step-label").textContent = `step ${step} of ${steps}`;
    const thinned = run.stride > 1 ? `; 1 in ${run.stride ** 2} shown` : "";
    const [fired, all] = [run.series[step - 1], run.neurons].map((count) => count.toLocaleString("en"));
    $("fired").textContent = `${fired} of ${all} neurons${thinned}`;
    if (run.only && run.only !== step) complete();
    else paintPulses(run, step);
    for (const move of Object.values(cursors)) move(step);
  }

  function choosePlace(row, column) {
    place = [clamp(row, 0, run.height - 1), clamp(column, 0, run.width - 1)];
    $("network").style.setProperty("--y", `${(100 * (place[0] + 0.5)) / run.height}%`);
    $("network").style.setProperty("--x", `${(100 * (place[1] + 0.5)) / run.width}%`);
    follow();
  }

  function play(playing) {
    clearInterval(player);
    player = playing ? setInterval(() => run && chooseStep((step % run.series.length) + 1), MILLISECONDS_A_STEP) : 0;
    $("play").textContent = playing ? "Pause" : "Play";
  }

  function drawControls() {
    const model = catalogue.models[$("model").value];
    parameters = {};
    options = model.until_fired ? { steps: catalogue.most_steps, until_fired: true } : {};
    $("model-about").textContent = model.about;
    $("parameters").replaceChildren(
      ...model.sliders.map((control) => slider("parameter", control, parameters, update)),
      ...model.kernels.map((each) => choice("parameter", { ...each, choices: catalogue.kernels }, parameters, update)),
    );
    const steps = { name: "steps", default: USUAL_STEPS, min: 1, max: catalogue.most_steps, step: 1 };
    $("options").replaceChildren(
      slider("option", steps, options, update),
      choice("option", { name: "border", default: "zero", choices: catalogue.borders }, options, update),
      ...Object.entries(SWITCHES).map(([name, meaning]) => toggle("option", { name, meaning }, options, update)),
    );
  }

  $("model").append(...Object.keys(catalogue.models).map((name) => new Option(name)));
  $("model").value = "pcnn";
  paintScales(catalogue.colours);
  drawControls();
  $("model").onchange = $("reset").onclick = () => {
    drawControls();
    update();
  };
  $("step").oninput = () => {
    play(false);
    chooseStep($("step").valueAsNumber);
  };
  $("play").onclick = () => play(!player);
  for (const canvas of document.querySelectorAll(".screen canvas")) {
    canvas.onclick = (event) => {
      const { left, top, width, height } = canvas.getBoundingClientRect();
      const [down, across] = [(event.clientY - top) / height, (event.clientX - left) / width];
      if (run) choosePlace(Math.floor(down * run.height), Math.floor(across * run.width));
    };
  }
  $("pulses").onkeydown = (event) => {
    const [arrow, reach] = [ARROWS[event.key], event.shiftKey ? 10 : 1];
    if (!run || event.altKey || event.metaKey || !(arrow || event.key === " ")) return;
    event.preventDefault();
    if (arrow) choosePlace(place[0] + reach * arrow[0], place[1] + reach * arrow[1]);
    else play(!player);
  };
  new ResizeObserver(() => {
    if ($("network").hidden) return play(false);
    if (neuron) cursors.neuron = plotNeuron(neuron, chooseStep);
    if (run) plot();
  }).observe($("signature"));
  return update;
}
