// Line icons on a grid of 24.

const PATHS = {
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  previous: "M14.5 6l-6 6 6 6",
  next: "M9.5 6l6 6-6 6",
  first: "M17 6l-6 6 6 6M7 6v12",
  last: "M7 6l6 6-6 6M17 6v12",
  up: "M6 14.5l6-6 6 6",
  down: "M6 9.5l6 6 6-6",
  minus: "M5 12h14",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v4h16v-4",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v4h16v-4",
  again: "M19.5 12a7.5 7.5 0 1 1-2.5-5.6L19.5 9M19.5 4v5h-5",
  delete: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l1 13h9l1-13",
  edit: "M4 20l1-4.5L16 4.5 19.5 8l-11 11zM13.5 7l3.5 3.5",
  reference: "M7 3.5h10v17l-5-4-5 4z",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  alert: "M12 4l9 16H3zM12 10v4.5M12 17.2v.1",
  theme: "M12 4a8 8 0 1 0 8 9 6.5 6.5 0 0 1-8-9z",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  job: "M9 6h11M9 12h11M9 18h11M4.5 6h.1M4.5 12h.1M4.5 18h.1",
  batch: "M12 4l8.5 4.5L12 13 3.5 8.5zM3.5 12.5L12 17l8.5-4.5M3.5 16.5L12 21l8.5-4.5",
  file: "M6 3.5h8l4.5 4.5v12.5H6zM13.5 3.5v5h5",
  pool: "M6.5 6.5h11v11h-11zM10 10h4v4h-4zM10 3v3M14 3v3M10 18v3M14 18v3M3 10h3M3 14h3M18 10h3M18 14h3",
  code: "M8.5 7l-5 5 5 5M15.5 7l5 5-5 5",
  kmers: "M3 4c.5 9 1 15 3.5 15S10 9 13 9s3 10 8 10",
  match: "M4 4h6.5v6.5H4zM13.5 13.5H20V20h-6.5zM16.7 7.2h.1M7.2 16.7h.1",
  screen: "M3 6h11M3 12h7M3 18h11M17 6l1.5 1.5L21.5 4.5M17 18l1.5 1.5 3-3",
  filter: "M3.5 5h17L14 13v7l-4-2v-5z",
  align: "M3 6h18M3 18h7M14 18h7M5.5 10v4M9 10v4M15 10v4M18.5 10v4",
  search: "M3 5h18M3 9.7h13M9 14.3h12M5 19h8",
  compare: "M4 3v17h17M7.5 16.5l3.5-3.5M12 8.5l3.5 3.5M17 7l3.5-3.5",
};

const SVG = "http://www.w3.org/2000/svg";

/** A kind with no icon of its own gets that of a job. */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  path.setAttribute("d", PATHS[name] ?? PATHS.job);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  svg.append(path);
  return svg;
}
