"""`deskcraft image`: what sandboxes and virtual machines start from."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from deskcraft import paths
from deskcraft.cli.common import Refused, echo_table, failing, open_home, refusing, say
from deskcraft.cli.progress import Progress
from vmcontrol.errors import DesktopError

if TYPE_CHECKING:
    from vmcontrol.images import ImageStore
    from vmcontrol.interfaces import ImageInfo


@click.group()
def image() -> None:
    """Build, add, list and remove the images that sandboxes and virtual machines start from."""


@image.command()
@click.argument("recipe", default="base", metavar="[NAME|FILE.toml]")
@click.option("--force", is_flag=True, help="Build it even if the recipe has not changed.")
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="NAME=FILE",
    help="Use this file for the recipe's download of that name. Its checksum must match.",
)
def build(recipe: str, force: bool, files: tuple[str, ...]) -> None:
    """Build an image from a recipe.

    The recipe is `base` (the default), `studio`, `benchmarks`, a TOML file, or the name of one in
    the `recipes` folder of DESKCRAFT_HOME. An image that already matches its recipe is kept.
    """
    store = _open_store()
    from django.conf import settings

    from deskcraft.launcher.stop_signals import interrupt_on_stop_signals
    from vmcontrol import images

    with refusing(images.RecipeError):
        loaded = images.load_recipe(recipe, [paths.home() / "recipes"])
    sources = images.Sources(
        mirrors=settings.DESKCRAFT_DEBIAN_MIRROR,
        supplied=dict(map(_supplied, files)),
        may_download=settings.DESKCRAFT_DOWNLOADS != "off",
    )
    interrupt_on_stop_signals()
    try:
        with Progress(sys.stderr) as progress:
            built, is_new = images.build(
                loaded, store, force=force, report=progress.report, sources=sources
            )
    except images.RecipeError as error:
        raise Refused(str(error)) from None
    except images.ImageError as error:
        raise click.ClickException(str(error)) from None
    except KeyboardInterrupt:
        say("Stopped. The stored images are as they were.")
        raise click.exceptions.Exit(130) from None
    state = "is built" if is_new else "is up to date"
    click.echo(f"The image {built.name} {state} (build {built.build}).")
    say(f"Use it with: --image {built.name}")


@image.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def list_(as_json: bool) -> None:
    """List this machine's images, and the desktops that each is for."""
    open_home()
    from evaluations.fleet import backends

    found = backends.backend("libvirt").images()
    with_tree = {each.name for each in backends.backend("sandbox").images() if not each.problem}

    def desktops(info: "ImageInfo") -> list[str]:
        return [] if info.problem else ["sandbox"] * (info.name in with_tree) + ["libvirt"]

    if as_json:
        rows = [_as_json(each) | {"desktops": desktops(each)} for each in found]
        click.echo(json.dumps({"images": rows}))
    elif not found:
        say("There are no images yet. `deskcraft image build` makes one.")
    else:
        echo_table((each.name, each.problem or _summary(each, desktops(each))) for each in found)


@image.command()
@click.argument("name")
@click.option("--json", "as_json", is_flag=True, help="Print every package's version too, as JSON.")
def show(name: str, as_json: bool) -> None:
    """Show an image's build and its programs' versions, as a session records them."""
    store = _open_store()
    with refusing(DesktopError):
        found = store.get(name)
    if as_json:
        contents = found.contents and found.contents.model_dump()
        click.echo(json.dumps({"desktop": found.facts(), "contents": contents}))
    else:
        echo_table(found.facts().items())


@image.command()
@click.argument("name")
@click.argument("disk", metavar="FILE.qcow2", type=click.Path(path_type=Path))
@click.option(
    "--firmware", type=click.Choice(["bios", "uefi"]), default="bios", help="How it boots."
)
@click.option("--memory-mib", type=int, default=4096, help="The memory of each machine.")
@click.option("--cpus", type=int, default=2, help="The CPUs of each machine.")
@click.option(
    "--disk-bus", type=click.Choice(["virtio", "sata"]), default="virtio", help="The disk's bus."
)
@click.option("--port", type=int, default=5000, help="The guest server's port.")
def add(name: str, disk: Path, firmware: str, **settings: object) -> None:
    """Register a disk that boots by itself and runs OSWorld's guest server.

    The file stays where it is, and is never written to. Adding a name again replaces its
    settings. The name of an image that was built here is refused.
    """
    store = _open_store()
    with failing(OSError), refusing(DesktopError):
        if name in store.names() and _is_built(store, name):
            raise Refused(f"The image {name} was built here. Remove it, or choose another name.")
        store.register(name, disk, boot=firmware, **settings)
    click.echo(f"Added the image {name}. Use it with: --desktop libvirt --image {name}")


@image.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an image. Running desktops go on, and an added disk's own file is kept."""
    store = _open_store()
    with failing(OSError), refusing(DesktopError):
        store.remove(name)
    click.echo(f"Removed the image {name}.")


def _open_store() -> "ImageStore":
    open_home()
    from evaluations.fleet import backends

    return backends.image_store()


def _is_built(store: "ImageStore", name: str) -> bool:
    from vmcontrol.images import ImageError

    try:
        return store.get(name).is_built
    except ImageError:
        return False


def _supplied(text: str) -> tuple[str, Path]:
    name, is_pair, file = text.partition("=")
    if not is_pair:
        raise Refused(f"--file takes a download's name and a file, as in blender={text}")
    if not (path := Path(file).expanduser()).is_file():
        raise Refused(f"There is no file {path}.")
    return name, path


def _summary(info: "ImageInfo", desktops: list[str]) -> str:
    size = f"{(info.size_bytes or 0) / 2**30:.1f} GiB"
    return f"{size}  {info.build}  {', '.join(desktops):16}  {info.detail}"


def _as_json(info: "ImageInfo") -> dict[str, object]:
    added_at = info.added_at and info.added_at.isoformat()
    return {**vars(info), "capabilities": sorted(info.capabilities), "added_at": added_at}
