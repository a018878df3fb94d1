// Building elements. Strings only ever become text nodes, so no name can turn into markup.

const present = (child) => child !== null && child !== undefined && child !== false && child !== "";

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (present(child)) element.append(child);
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The policy forbids the style attribute, but allows setting its properties.
    else if (name === "style")
      for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

// h("p.note", {title: "x"}, "text"). Children may be nested in arrays; empty ones are skipped.
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(
    document.createElement(tag),
    { class: classes.join(" ") || null, ...attributes },
    children,
  );
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const share = (fraction) => `${Number.isFinite(fraction) ? 100 * fraction : 0}%`;

export const note = (...children) => h("p.note", {}, children);

// A name from a program. A long one may break after a scope, or before an offset.
export const code = (name, attributes = {}) =>
  h(
    "code",
    attributes,
    `${name ?? "unknown"}`.split(/(?<=::|, )|(?=\+0x)/).map((part, i) => [i > 0 && h("wbr"), part]),
  );

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

export const section = (id, title, ...children) =>
  h("section.card", { id }, h("h2", {}, title), children);

export const disclosure = (title, make) =>
  h(
    "details",
    {
      ontoggle: ({ target }) => target.childElementCount === 1 && target.append(make()),
    },
    h("summary", {}, title),
  );

// Label and value pairs; one without a value is left out.
export function facts(pairs) {
  const known = pairs.filter(([, value]) => present(value));
  return h(
    "dl.facts",
    {},
    known.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );
}

export const figure = (value, label) =>
  h("div.figure", {}, h("strong", {}, value), h("span", {}, label));

export const problem = (title, ...children) =>
  h("section.card.problem", { role: "alert" }, h("h1", {}, title), children);

// Buttons of which one is pressed. `choose` is called with the first choice at once.
export function switcher(label, choices, choose) {
  const buttons = choices.map(([name], i) => button(name, () => press(i)));
  function press(chosen) {
    buttons.forEach((each, i) => each.setAttribute("aria-pressed", i === chosen));
    choose(choices[chosen][1]);
  }
  press(0);
  return choices.length > 1 && h("div.switcher", { role: "group", "aria-label": label }, buttons);
}
