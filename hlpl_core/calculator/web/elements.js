// Building the page. Strings become text nodes or attribute values, and are never parsed as markup.

const byId = (id) => document.getElementById(id);

// Attributes that start with "on" are listeners, and false ones are left out; so are false children.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return replace(element, children);
}

function replace(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (label, onclick, attributes) => html("button", { type: "button", onclick, ...attributes }, label);
const small = (...text) => html("p", { class: "small" }, text);
const notice = (text) => html("p", { class: "notice" }, text);

// `options` are pairs of a value and its label.
function select(options, chosen, onChange, attributes) {
  const choices = options.map(([value, label]) => html("option", { value, selected: value === chosen }, label));
  return html(
    "select",
    { autocomplete: "off", onchange: (event) => onChange(event.target.value), ...attributes },
    choices,
  );
}

function segments(name, options, chosen, onChange) {
  const segment = ([value, label]) => {
    const input = html("input", {
      type: "radio",
      autocomplete: "off",
      name,
      checked: value === chosen,
      onchange: () => onChange(value),
    });
    return html("label", {}, input, html("span", {}, label));
  };
  return options.map(segment);
}
