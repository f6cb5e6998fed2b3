// Builds elements. A string is always a text node, so users' text can't become markup.

/** `onclick` and the like are listeners, and `vars` are CSS variables. What is null or false is left out. */
export function h(tag, attributes = {}, ...children) {
  return configured(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return configured(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

function configured(element, { vars = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(vars)) element.style.setProperty(`--${name}`, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}
