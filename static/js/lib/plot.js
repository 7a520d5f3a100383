// Observable Plot, loaded on demand and made to work under a policy that allows no inline styles.

function load(tag, attribute, path, extra = {}) {
  return new Promise((resolve, reject) => {
    const address = { [attribute]: new URL(path, import.meta.url).href };
    document.head.append(Object.assign(document.createElement(tag), address, extra, { onload: resolve, onerror: reject }));
  });
}

await Promise.all([
  load("link", "href", "../../css/plot.css", { rel: "stylesheet" }),
  load("script", "src", "../../vendor/d3/d3.min.js", { async: false }),
  load("script", "src", "../../vendor/plot/plot.umd.min.js", { async: false }),
]);

export const { Plot, d3 } = globalThis;

/** `Plot.plot(options)` without its style elements, whose rules are in plot.css. `description` is for screen readers. */
export function plot(description, options) {
  const figure = Plot.plot({ className: "plot", ...options });
  for (const style of figure.querySelectorAll("style")) style.remove();
  const chart = figure.matches("svg") ? figure : figure.querySelector("svg.plot");
  for (const part of chart.querySelectorAll("[aria-label]")) part.removeAttribute("aria-label");
  chart.setAttribute("role", "img");
  chart.setAttribute("aria-label", description);
  return figure;
}
