// Light or dark: the system's, until the user chooses.

const system = matchMedia("(prefers-color-scheme: dark)");

export const theme = () => localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");

export function toggleTheme() {
  const wanted = theme() === "dark" ? "light" : "dark";
  localStorage.removeItem("theme");
  if (theme() !== wanted) localStorage.setItem("theme", wanted);
  apply();
}

function apply() {
  document.documentElement.dataset.theme = theme();
  dispatchEvent(new Event("themechange"));
}

system.addEventListener("change", apply);
apply();
