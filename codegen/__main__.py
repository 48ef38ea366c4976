"""`python -m codegen` writes the generated files. With `--check` it only compares them."""

import importlib
import os
import pkgutil
from pathlib import Path

import click
import django

import codegen

ROOT = Path(__file__).parents[1]


def generated_files() -> dict[str, str]:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "deskcraft.settings")
    django.setup()
    files: dict[str, str] = {}
    for module in pkgutil.iter_modules(codegen.__path__):
        if not module.name.startswith("_"):
            files |= importlib.import_module(f"codegen.{module.name}").files()
    return files


@click.command()
@click.option("--check", is_flag=True, help="Write nothing, and fail if a file is out of date.")
def main(check: bool) -> None:
    for name, text in generated_files().items():
        path = ROOT / name
        if path.exists() and path.read_text() == text:
            continue
        if check:
            raise click.ClickException(f"{name} is out of date. Run: python -m codegen")
        path.write_text(text)
        click.echo(f"Wrote {name}")


if __name__ == "__main__":
    main()
