// The scripts are joined into one module. Names reach the page as text alone, never as HTML.

const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const counted = (number) => number.toLocaleString("en");
