"""The `deskcraft` command. Each command loads Django only when it runs, so that help is quick."""

import click

from deskcraft.cli.agent import agent
from deskcraft.cli.backups import backup, restore, verify
from deskcraft.cli.discard import discard
from deskcraft.cli.doctor import doctor
from deskcraft.cli.export import export
from deskcraft.cli.findings import findings
from deskcraft.cli.images import image
from deskcraft.cli.machines import machine
from deskcraft.cli.packs import pack
from deskcraft.cli.pools import pool
from deskcraft.cli.recheck import recheck
from deskcraft.cli.replay import export_replay
from deskcraft.cli.report import report
from deskcraft.cli.results import results
from deskcraft.cli.run import run
from deskcraft.cli.scanners import scanner
from deskcraft.cli.serve import serve
from deskcraft.cli.solutions import solution
from deskcraft.cli.studies import study
from deskcraft.cli.tokens import token
from deskcraft.cli.up import link, up


@click.group(
    commands=[
        up,
        serve,
        link,
        doctor,
        pack,
        image,
        machine,
        run,
        discard,
        study,
        agent,
        pool,
        recheck,
        report,
        findings,
        results,
        scanner,
        token,
        solution,
        export,
        export_replay,
        backup,
        restore,
        verify,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="deskcraft")
def main() -> None:
    """Evaluate desktop agents together with people.

    The exit status is 0 when a command has done its work, whatever the agent scored, 1 after a
    fault of the system, and 2 when the input is refused. It is 130 when `run`, `pack audit`,
    `image build` or a scan is interrupted. With --json, standard output holds only JSON.
    """
