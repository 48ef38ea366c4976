site_name: Deskcraft
site_description: Evaluate desktop agents together with people
site_dir: build/manual
# The built pages then also work when they are opened as files.
use_directory_urls: false

theme:
  name: material
  # Nothing is loaded from other sites.
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to light }

extra_css: [tables.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

# With --strict, each of these warnings fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Home: index.md
      - start/tutorial.md
  - Guides:
      - Researchers:
          - guides/researchers/workspace.md
          - guides/researchers/live-sessions.md
          - guides/researchers/packs.md
          - guides/researchers/studio.md
          - guides/researchers/public-benchmarks.md
          - guides/researchers/agents.md
          - guides/researchers/own-agent.md
          - guides/researchers/remote.md
          - guides/researchers/pools.md
          - guides/researchers/simulated-users.md
          - guides/researchers/guardrails.md
          - guides/researchers/runs.md
          - guides/researchers/studies.md
          - guides/researchers/study-files.md
          - guides/researchers/rater-share.md
          - guides/researchers/quality.md
          - guides/researchers/results.md
          - guides/researchers/finding-sessions.md
          - guides/researchers/ratings.md
          - guides/researchers/compare.md
          - guides/researchers/findings.md
          - guides/researchers/scanners.md
          - guides/researchers/paper.md
          - guides/researchers/exports.md
          - guides/researchers/training.md
          - guides/researchers/imports.md
          - guides/researchers/inspect.md
      - Raters:
          - guides/raters/taking-part.md
          - guides/raters/console.md
      - Operators:
          - guides/operators/installing.md
          - guides/operators/images.md
          - guides/operators/vms.md
          - guides/operators/own-machines.md
          - guides/operators/network.md
          - guides/operators/fleet.md
          - guides/operators/deployment.md
          - guides/operators/docker.md
          - guides/operators/backups.md
  - Reference:
      - reference/glossary.md
      - reference/commands.md
      - reference/settings.md
      - reference/api.md
      - reference/sessions.md
      - reference/task-format.md
      - reference/setup.md
      - reference/checks.md
      - reference/desktops.md
      - reference/snippets.md
      - reference/claude.md
      - reference/models.md
      - reference/remote-protocol.md
      - reference/traces.md
      - reference/export-formats.md
      - reference/import-formats.md
      - reference/measures.md
      - reference/benchmarks.md
      - reference/tested.md
  - How it works:
      - how-it-works/architecture.md
      - how-it-works/session-life.md
      - how-it-works/durability.md
      - how-it-works/live-view.md
