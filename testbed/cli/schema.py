import click

from testbed.cli._options import echo_json

KINDS = "campaign", "problem", "requirement", "catalogue"


@click.command("schema")
@click.argument("kind", default="campaign", type=click.Choice(KINDS, case_sensitive=False))
def command(kind: str) -> None:
    """Print the JSON Schema of a kind of file, for editors."""
    from testbed.campaign.json_schema import json_schema

    echo_json(json_schema(kind))
