import { h } from "../core/dom.js";
import { linkButton } from "../widgets/basics.js";
import { icon } from "../widgets/icons.js";
import { toolbar } from "../widgets/stops.js";

/** Plain links, so that the browser streams each to disk. */
export const downloadLinks = (formats, hrefOf, symbol) =>
  toolbar(
    "div.actions",
    "Downloads",
    formats.map((format) =>
      linkButton(format.toUpperCase(), hrefOf(format), { symbol, look: "small", download: true })
    ),
  );

export const downloads = (what, formats, hrefOf) =>
  h("footer.downloads", h("span.muted", icon("download"), what), downloadLinks(formats, hrefOf));
