import json

import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of campaign files, for editors."""
    from testbed.campaign.json_schema import campaign_schema

    click.echo(json.dumps(campaign_schema(), indent=1))
