"use strict";

// Keeps the charts in step with the legend, the pickers, the theme and the window.

const hidden = new Set(); // indices of topologies
const stale = new Set(); // figures to draw again
const root = document.documentElement;

function lookOf(card) {
  const style = getComputedStyle(card);
  const width = card.querySelector(".plot").clientWidth;
  return {
    width, letters: width < 420 ? 22 : 36, touch: matchMedia("(pointer: coarse)").matches,
    ink: style.color, card: style.backgroundColor, rule: style.borderTopColor, font: style.fontFamily,
  };
}

function draw(card) {
  const plot = card.querySelector(".plot");
  const first = !plot.data;
  stale.delete(card);
  Plotly.react(plot, plotOf(dataIn(card), lookOf(card), hidden, card.querySelector(".panel")?.selectedIndex ?? 0));
  if (first) {
    plot.on("plotly_legendclick", (event) => (toggle(plot.data[event.curveNumber].meta), false));
    plot.on("plotly_legenddoubleclick", () => false);
  }
}

/** One chart at a time, those on screen first, so that the page answers while it draws. */
function drawNext() {
  const waiting = [...stale].filter((card) => card.offsetParent);
  const distance = (card) => Math.abs(card.getBoundingClientRect().top - innerHeight / 3);
  root.setAttribute("aria-busy", waiting.length > 0);
  if (!waiting.length) return;
  draw(waiting.sort((a, b) => distance(a) - distance(b))[0]);
  setTimeout(drawNext);
}

function redraw(cards = document.querySelectorAll(".figures figure")) {
  cards.forEach((card) => stale.add(card));
  if (root.getAttribute("aria-busy") !== "true") setTimeout(drawNext);
  root.setAttribute("aria-busy", true);
}

function showTopologies() {
  for (const element of document.querySelectorAll("[data-topology]")) {
    const off = hidden.has(Number(element.dataset.topology));
    if (element.matches("button")) element.setAttribute("aria-pressed", !off);
    else element.hidden = off;
  }
  redraw();
}

function toggle(index) {
  if (index >= 0 && !hidden.delete(index)) hidden.add(index);
  showTopologies();
}

function on(selector, event, act) {
  for (const element of document.querySelectorAll(selector)) element.addEventListener(event, () => act(element));
}

on("#legend [data-topology]", "click", (chip) => toggle(Number(chip.dataset.topology)));
on("#legend [data-topology]", "dblclick", (chip) => {
  shared.topologies.forEach((_, index) => hidden.add(index));
  toggle(Number(chip.dataset.topology));
});
on("#show-all", "click", () => (hidden.clear(), showTopologies()));
on(".panel", "change", (select) => redraw([select.closest("figure")]));
on(".picker", "change", (select) => {
  const groups = select.closest("section").querySelectorAll(".group");
  groups.forEach((group, index) => (group.hidden = index !== select.selectedIndex));
  redraw([]);
});

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => redraw());
on("#theme", "click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches;
  root.dataset.theme = dark ? "light" : "dark";
  redraw();
});

let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) redraw();
  drawnWidth = innerWidth;
});

// The printer does not wait, so the charts take the paper's width and colours all at once.
addEventListener("beforeprint", () => {
  root.classList.add("paper");
  for (const details of document.querySelectorAll(".campaign")) details.open = true;
  for (const card of document.querySelectorAll(".figures figure")) if (card.offsetParent) draw(card);
});
addEventListener("afterprint", () => (root.classList.remove("paper"), redraw()));

redraw();
