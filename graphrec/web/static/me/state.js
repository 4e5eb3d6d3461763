// What the sections know of the member. `main.js` keeps it current.

export const me = { account: null, overview: null };

// The address is `#SECTION?CHOICES`.
export function readAddress() {
  const [section, query] = location.hash.slice(1).split(/\?(.*)/);
  return { section, choices: new URLSearchParams(query) };
}
