// A submission as a command line.

const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** -F gives a meaning to `@`, `<`, `;` and more, so only a plain value goes by it. */
const text = (name, value) => `${/^[\w./+-]*$/.test(value) ? "-F" : "--form-string"} ${quote(`${name}=${value}`)}`;

/** A page is not told a file's folder, so where the name alone would not say which file it is, one is `madeUp`. */
function file(role, { name, id, isLocal }, madeUp) {
  if (id && (madeUp || !isLocal)) return text(role, id);
  const folder = madeUp ? `${madeUp}/` : "";
  const path = /^\w[\w.+-]*$/.test(name) ? folder + name : `"./${folder}${name.replace(/["\\]/g, "\\$&")}"`;
  const escaping = name.includes('"') ? "--form-escape " : ""; // or curl would rename it, with %22
  return `${escaping}-F ${quote(`${role}=@${path}`)}`;
}

/** A file from the user's computer goes by its name, unless another has the same. Any other goes by its id. */
export function curlLine(path, { files, fields }) {
  // Some file systems ignore case.
  const namesakes = Map.groupBy(Object.values(files).flat(), ({ name }) => name.toLowerCase());
  const folder = (each, group = namesakes.get(each.name.toLowerCase())) =>
    group.length > 1 && `FOLDER_${group.indexOf(each) + 1}`;
  return [
    `curl -H "Authorization: Bearer $KEY" ${quote(`${location.origin}${path}?wait=60`)}`,
    ...Object.entries(files).flatMap(([role, chosen]) =>
      chosen.length ? chosen.map((each) => file(role, each, folder(each))) : file(role, { name: "FILE" })
    ),
    ...Object.entries(fields).map(([name, value]) =>
      text(name, typeof value === "object" ? JSON.stringify(value) : value)
    ),
  ].join(" \\\n  ");
}
