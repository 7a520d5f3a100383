// Names for key presses, such as "s", "Shift+ArrowLeft" and "Mod+z", that hold on any keyboard layout.

/** Mod is Ctrl or ⌘. Null for what is left to the browser. */
export function keyName({ key = "", code = "", ctrlKey, metaKey, altKey, shiftKey }) {
  // Many layouts type brackets with AltGr, which is reported as Ctrl and Alt, or with Option.
  if (altKey) return /^[[\]{}]$/.test(key) ? key : null;
  const name = baseName(key, code);
  const shifted = shiftKey && (name.length > 1 || /[a-z]/.test(name));
  return `${ctrlKey || metaKey ? "Mod+" : ""}${shifted ? "Shift+" : ""}${name}`;
}

function baseName(key, code) {
  if (key === " ") return "Space";
  if (key === "Dead" && code === "Quote") return "'";
  // A letter of another script stands for the Latin one on its key.
  if (/^Key/.test(code) && /^\p{L}$/u.test(key) && !/^[a-z]$/i.test(key)) return code.at(-1).toLowerCase();
  return key.length === 1 ? key.toLowerCase() : key;
}

const SHOWN = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Backspace: "⌫", "-": "−" };

export function keyCaption(name, apple) {
  const parts = name === "+" ? [name] : name.split("+");
  const part = (text) => (text === "Mod" ? (apple ? "⌘" : "Ctrl") : SHOWN[text] ?? (text.length === 1 ? text.toUpperCase() : text));
  return parts.map(part).join("+");
}
