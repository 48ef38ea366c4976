"""What desktops start from: images built from a recipe, and disks that a researcher brings."""

from vmcontrol.images.builder import build
from vmcontrol.images.qcow import ImageError
from vmcontrol.images.recipe import RecipeError, load_recipe
from vmcontrol.images.sources import Sources
from vmcontrol.images.store import ImageStore

__all__ = ["ImageError", "ImageStore", "RecipeError", "Sources", "build", "load_recipe"]
