// Loaded into code-server, whose files are read-only and which has no option for any of this.
// It gives the editor's page the name and the defaults of Visual Studio Code on a desktop.
const fs = require("node:fs");

const ICON = "/usr/share/icons/Papirus/64x64/apps/visual-studio-code.svg";
const DEFAULTS = {
  "chat.disableAIFeatures": true,
  "files.autoSave": "off",
  "window.confirmBeforeClose": "never",
  "window.menuBarVisibility": "classic",
  "window.title": "${dirty}${activeEditorShort}${separator}${rootName}${separator}${appName}",
  "workbench.colorTheme": "Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};
// A screen that nobody touches must not change.
const STYLE = ".monaco-editor.focused .cursors-layer > .cursor { visibility: inherit !important }";

// This runs in the page, before the editor does.
function adjust(defaults) {
  const element = document.getElementById("vscode-workbench-web-configuration");
  const settings = JSON.parse(element.dataset.settings);
  Object.assign(settings.productConfiguration, {
    nameShort: "Code",
    nameLong: "Visual Studio Code",
    serviceWorker: undefined,
  });
  settings.configurationDefaults = defaults;
  settings.initialColorTheme = { themeType: "dark" };
  element.dataset.settings = JSON.stringify(settings);
}

const readFile = fs.promises.readFile;
fs.promises.readFile = async (path, ...rest) => {
  const content = await readFile(path, ...rest);
  if (!String(path).endsWith("/vs/code/browser/workbench/workbench.html")) return content;
  const icon = `data:image/svg+xml;base64,${await readFile(ICON, "base64")}`;
  const added = `<link rel="icon" href="${icon}"><style>${STYLE}</style>
    <script>(${adjust})(${JSON.stringify(DEFAULTS)})</script></head>`;
  return String(content)
    .replace(/<link rel="(alternate icon|icon|manifest)".*/g, "")
    .replace("</head>", () => added);
};
