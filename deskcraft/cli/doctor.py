"""`deskcraft doctor`."""

import os

import click

from deskcraft.cli.common import open_home


@click.command()
def doctor() -> None:
    """Say what works on this machine, and how to fix what does not.

    It checks the services, the sandbox, libvirt, KVM, disk space, images and attached machines.
    A line marked `note` is about something optional, and does not make the command fail.
    """
    open_home()
    from deskcraft.cli import doctor_findings

    findings = list(doctor_findings.findings())
    for finding in findings:
        fault = "note" if finding.optional else click.style("FAIL", fg="red")
        mark = click.style("ok  ", fg="green") if finding.ok else fault
        click.echo(f"{mark}  {finding.subject}: {finding.detail}")
        if finding.remedy and not finding.ok:
            click.echo(f"      Fix: {finding.remedy}")
    if os.environ.get("ANTHROPIC_API_KEY"):
        click.echo("note  Claude: ANTHROPIC_API_KEY is set. It has not been tried.")
    else:
        click.echo("note  Claude: set ANTHROPIC_API_KEY to use it. Scripted agents need no key.")
    if not all(finding.ok or finding.optional for finding in findings):
        raise click.exceptions.Exit(1)
