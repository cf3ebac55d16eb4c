// Finding and making elements, and waiting.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const box = (className, ...children) => element("div", { className }, ...children);

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
