"""A program that prints the stored download whose address is on its standard input.

If none is stored, it fails without a word. It does not migrate a database that may be in use.
"""

import os
import sys

import django

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "deskcraft.settings"
    django.setup()
    from evaluations.catalog import stored_downloads

    if (content := stored_downloads.read(sys.stdin.buffer.read().decode())) is None:
        sys.exit(1)
    sys.stdout.buffer.write(content)
