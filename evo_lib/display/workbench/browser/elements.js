// The scripts of this folder are joined into one module, so they share these helpers.

/** An element. Strings among its children stay text, and children that are false are left out. */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function svg(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function image(className, src, alt) {
  return Object.assign(html("img", className), { src, alt, decoding: "sync" });
}

function button(className, onclick, ...children) {
  return Object.assign(html("button", className, ...children), { type: "button", onclick });
}

/** Make these the parent's children. Those already there are not moved, so they keep the focus. */
function arrange(parent, children) {
  const focused = [...parent.children].indexOf(document.activeElement);
  for (const child of [...parent.children]) {
    if (!children.includes(child)) child.remove();
  }
  children.forEach((child, at) => {
    if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
  });
  children[focused]?.focus({ preventScroll: true }); // such as Pause, when it replaces Run
}

/** Give the parent new children, and the focus to the button in the same place as before. */
function redraw(parent, ...children) {
  const focused = [...parent.querySelectorAll("button")].indexOf(document.activeElement);
  parent.replaceChildren(...children.filter(Boolean));
  parent.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
}
