// The API reference, drawn from the OpenAPI document.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capital, prose } from "../core/text.js";
import { failure, fold, linkButton, pageHead } from "../widgets/basics.js";
import { brand, shell, themeButton } from "../widgets/shell.js";
import { Schemas } from "./schemas.js";

function reference({ info, paths, components }) {
  const schemas = new Schemas(components.schemas);
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) => ({ ...route, path, method }))
  );
  const groups = [...Map.groupBy(routes, (route) => capital(route.tags?.[0] ?? "other"))];
  const entry = (route) => h("a", { href: `#${route.operationId}` }, verb(route), route.path.replace(/^\/v1/, ""));
  const about = "Send a key as `Authorization: Bearer KEY`. Every error is an RFC 9457 problem document.";
  const main = h(
    "main.reference",
    { tabindex: -1 },
    pageHead({
      title: "API reference",
      about: [`Version ${info.version}. `, prose(about)],
      actions: [linkButton("openapi.json", "/openapi.json", { symbol: "code" }), linkButton("Dashboard", "/")],
    }),
    h("section.card", fold("The problem document", schemas.describe(components.schemas.Problem))),
    groups.map(([name, members]) => [h("h2", name), members.map((route) => routeCard(route, schemas))]),
  );
  const contents = h(
    "nav.contents",
    { "aria-label": "Routes" },
    groups.map(([name, members]) => [h("h3", name), members.map(entry)]),
  );
  return shell(main, brand("/"), contents, h("footer", themeButton()));
}

const verb = ({ method }) => h(`span.verb.${method}`, method.toUpperCase());

function routeCard(route, schemas) {
  const parameters = (route.parameters ?? []).map((each) => ({ ...each, note: `in the ${each.in}` }));
  const bodies = (title, content = {}) =>
    Object.entries(content).map(([type, body]) => fold([title, h("code", type)], schemas.describe(body.schema)));
  const answer = ([status, { description, content }]) =>
    content ? bodies(`Answer ${status}`, content) : h("p.fold.bare", `Answer ${status}: `, prose(description));
  return h(
    "section.card",
    { id: route.operationId },
    h(
      "header",
      h("h3", verb(route), h("code", route.path)),
      h("span.muted", route.summary, !route.security && " · needs no key"),
    ),
    route.description && h("p.about", prose(route.description)),
    parameters.length > 0 && schemas.list(parameters),
    bodies("Body", route.requestBody?.content),
    Object.entries(route.responses)
      .filter(([status]) => status < 400)
      .map(answer),
  );
}

fill(document.body, await get("/openapi.json").then(reference, failure));
document.getElementById(location.hash.slice(1))?.scrollIntoView();
