// The app's words. They come from text.toml, by way of the generated build.js.
import { MESSAGES } from "./build.js";

/** The message `key`, with each {name} replaced from `values`. */
export function text(key, values = {}) {
  return MESSAGES[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

export const className = (label, nameInCard) => MESSAGES[`classes.${label}`] ?? nameInCard;

export function number(value, digits, style = "decimal") {
  const options = { style, minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value.toLocaleString(MESSAGES["page.language"], options);
}

/** An error whose message is written for the user. `key` is in text.toml's [error] section. */
export class Problem extends Error {
  constructor(key, values) {
    super(text(`error.${key}`, values));
    this.key = key;
  }
}
