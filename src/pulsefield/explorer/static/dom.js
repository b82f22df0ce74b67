// Elements and form controls. Text only ever enters the page as text nodes.
export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const brief = (value) => {
  if (value === null) return "overflow";
  const extreme = value !== 0 && (Math.abs(value) >= 1e5 || Math.abs(value) < 1e-3);
  return extreme ? Number(value.toPrecision(2)).toExponential() : String(Number(value.toPrecision(3)));
};

function row(id, { name, meaning = "" }, ...inputs) {
  const label = make("label", { htmlFor: id }, make("code", {}, name), make("span", { className: "note" }, meaning));
  return make("div", { className: "control" }, label, ...inputs);
}

// Each control writes its value to `values`, where a missing name means the default, and calls `changed`.
export function slider(prefix, control, values, changed) {
  const { name, min, max, step } = control;
  const id = `${prefix}-${name}`;
  const range = make("input", { id, type: "range", min, max, step });
  const box = make("input", { id: `${id}-value`, type: "number", step: "any", placeholder: "auto" });
  box.ariaLabel = `${name}, exact value`;
  const show = () => {
    const value = values[name] ?? control.default;
    box.value = value >= 1e5 ? value.toExponential() : (value ?? "");
    range.value = value ?? min;
  };
  const take = (source) => () => {
    if (source.value === "") delete values[name];
    else values[name] = source.valueAsNumber;
    show();
    changed();
  };
  range.oninput = take(range);
  box.onchange = take(box);
  show();
  return row(id, control, box, range);
}

export function choice(prefix, control, values, changed) {
  const usual = control.default ?? "auto";
  const names = control.choices.includes(usual) ? control.choices : [usual, ...control.choices];
  const select = make("select", { id: `${prefix}-${control.name}` }, ...names.map((name) => new Option(name)));
  select.value = values[control.name] ?? usual;
  select.onchange = () => {
    if (select.value === usual) delete values[control.name];
    else values[control.name] = select.value;
    changed();
  };
  return row(select.id, control, select);
}

export function toggle(prefix, control, values, changed) {
  const box = make("input", { id: `${prefix}-${control.name}`, type: "checkbox", checked: values[control.name] });
  box.onchange = () => {
    values[control.name] = box.checked;
    changed();
  };
  return row(box.id, control, box);
}
