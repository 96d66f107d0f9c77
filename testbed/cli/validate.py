from pathlib import Path

import click


@click.command("validate")
@click.argument("campaign", type=click.Path(path_type=Path))
def command(campaign: Path) -> None:
    """List every fault of a campaign, and start nothing."""
    from testbed.campaign.loading import load_plan

    plan = load_plan(campaign)
    for warning in plan.warnings:
        click.echo(f"Warning: {warning}", err=True)
    count = plan.trial_count
    click.echo(f"{campaign} is valid: {count} {'trial' if count == 1 else 'trials'}.")
