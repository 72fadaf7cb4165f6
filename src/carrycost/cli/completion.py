import click
from click.shell_completion import get_completion_class

from carrycost.cli.output import json_option, print_json


@click.command("completion")
@click.argument("shell", type=click.Choice(("bash", "zsh", "fish"), False))
@json_option
def command(shell: str, as_json: bool) -> None:
    """Print a script that makes your shell complete commands.

    For bash or zsh, add to your shell's start-up file: eval "$(carrycost completion zsh)"
    """
    completer = get_completion_class(shell)
    assert completer
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "carrycost", "_CARRYCOST_COMPLETE").source()
    if as_json:
        print_json({"shell": shell, "script": script})
    else:
        click.echo(script)
