// A submission as a command line.

const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** -F gives a meaning to `@`, `<`, `;` and more, so only a plain value goes by it. */
const text = (name, value) => `${/^[\w./+-]*$/.test(value) ? "-F" : "--form-string"} ${quote(`${name}=${value}`)}`;

function file(role, { name, id, isLocal }) {
  if (id && !isLocal) return text(role, id);
  const path = /^\w[\w.+-]*$/.test(name) ? name : `"./${name.replace(/["\\]/g, "\\$&")}"`;
  const escaping = name.includes('"') ? "--form-escape " : ""; // or curl would rename it, with %22
  return `${escaping}-F ${quote(`${role}=@${path}`)}`;
}

/** A file from the user's computer goes by its name, and any other by its id. */
export function curlLine(path, { files, fields }) {
  return [
    `curl -H "Authorization: Bearer $KEY" ${quote(`${location.origin}${path}?wait=60`)}`,
    ...Object.entries(files).flatMap(([role, chosen]) =>
      (chosen.length ? chosen : [{ name: "FILE" }]).map((each) => file(role, each))
    ),
    ...Object.entries(fields).map(([name, value]) =>
      text(name, typeof value === "object" ? JSON.stringify(value) : value)
    ),
  ].join(" \\\n  ");
}
