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
  "workbench.editor.useModal": "off",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};
const STYLE = `
  /* A screen that nobody touches must not change. */
  .monaco-editor.focused .cursors-layer > .cursor { visibility: inherit !important }
  /* The tab "Remote" writes to a file that no check reads. */
  .settings-tabs-widget .action-item:nth-child(2) { display: none !important }`;

// These two run in the page, before the editor does.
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

// The file dialog looks up each letter on the server, and hangs for good if Enter overtakes that.
function holdEnter() {
  const onKey = async (event) => {
    const dialog = event.key === "Enter" && event.target.closest?.(".quick-input-widget");
    const buttons = dialog ? [...dialog.querySelectorAll(".quick-input-action .monaco-button")] : [];
    const accept = buttons.find((button) => button.offsetParent);
    if (!accept || !/^[/~]/.test(event.target.value)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    let quietRounds = 0;
    const watcher = new MutationObserver(() => (quietRounds = 0));
    watcher.observe(dialog, { subtree: true, childList: true });
    // A request of our own is as slow as the dialog's are.
    while (quietRounds++ < 4) {
      await Promise.all([fetch("version"), new Promise((done) => setTimeout(done, 30))]);
      if (accept.offsetParent && dialog.querySelector(".quick-input-progress.active")) quietRounds = 0;
    }
    watcher.disconnect();
    if (accept.offsetParent) accept.click();
  };
  addEventListener("keydown", onKey, { capture: true });
}

const readFile = fs.promises.readFile;
fs.promises.readFile = async (path, ...rest) => {
  const content = await readFile(path, ...rest);
  if (!String(path).endsWith("/vs/code/browser/workbench/workbench.html")) return content;
  const icon = `data:image/svg+xml;base64,${await readFile(ICON, "base64")}`;
  const added = `<link rel="icon" href="${icon}"><style>${STYLE}</style>
    <script>(${adjust})(${JSON.stringify(DEFAULTS)}); (${holdEnter})()</script></head>`;
  return String(content)
    .replace(/<link rel="(alternate icon|icon|manifest)".*/g, "")
    .replace("</head>", () => added);
};
