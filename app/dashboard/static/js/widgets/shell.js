// The frame around every page.

import { h } from "../core/dom.js";
import { toggleTheme } from "../core/theme.js";
import { button, iconButton } from "./basics.js";

export const brand = (href) =>
  h("a.brand", { href }, h("img", { src: "/static/logo.svg", alt: "" }), h("span", "seqwarp"));

export const themeButton = () => iconButton("theme", "Switch between light and dark", toggleTheme);

export const shell = (main, ...sidebar) => [
  button("Skip to the content", () => main.focus(), { look: "skip" }),
  h("div.shell", h("aside.sidebar", sidebar), main),
];
