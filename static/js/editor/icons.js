// Line icons on a 20 × 20 grid.

const PATHS = {
  play: "M6.5 4v12l10-6z",
  pause: "M6 4.5h2v11H6zM12 4.5h2v11h-2z",
  back: "M9.5 6v8L4 10zM16 6v8l-5.5-4z",
  forward: "M10.5 6v8l5.5-4zM4 6v8l5.5-4z",
  loop: "M4 10V9a3 3 0 0 1 3-3h9M13.5 3.5 16 6l-2.5 2.5M16 10v1a3 3 0 0 1-3 3H4M6.5 11.5 4 14l2.5 2.5",
  slower: "M6 10h8",
  faster: "M6 10h8M10 6v8",
  out: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM13 13l4 4M6.5 9h5",
  in: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM13 13l4 4M6.5 9h5M9 6.5v5",
  undo: "M7.5 4.5 4 8l3.5 3.5M4 8h8a4 4 0 0 1 0 8H9",
  redo: "M12.5 4.5 16 8l-3.5 3.5M16 8H8a4 4 0 0 0 0 8h3",
  previous: "M5.5 5v10M14.5 5.5v9L8 10z",
  next: "M14.5 5v10M5.5 5.5v9L12 10z",
  left: "M15 4v12M12 10H4M7 7l-3 3 3 3",
  right: "M5 4v12M8 10h8M13 7l3 3-3 3",
  reject: "m5.5 5.5 9 9M14.5 5.5l-9 9",
  cut: "M10 3v14M6.5 6.5H3v7h3.5M13.5 6.5H17v7h-3.5",
  tag: "M3.5 3.5H10l7 7-6.5 6.5-7-7zM7 7h.01",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", PATHS[name]);
  for (const [attribute, value] of Object.entries({ viewBox: "0 0 20 20", "aria-hidden": "true", "data-icon": name })) svg.setAttribute(attribute, value);
  svg.append(path);
  return svg;
}
