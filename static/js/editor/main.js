import { pageData } from "../lib/api.js";
import { openEditor } from "./editor.js";

export const editor = openEditor(pageData("editor-config"));
