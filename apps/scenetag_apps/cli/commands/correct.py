from typing import Annotated

import typer

from scenetag_apps.cli.common import TEACHING, DatabaseOption, open_catalog, say

PANEL = TEACHING


def command(
    photos: Annotated[
        list[str] | None, typer.Argument(metavar="[PHOTO]...", help="Files, folders, URIs or photos' ids.")
    ] = None,
    filter: Annotated[
        str | None, typer.Option("--filter", metavar="FILTER", help="Correct every photo that matches.")
    ] = None,
    add: Annotated[
        list[str] | None,
        typer.Option("--add", metavar="TAG", help="A tag that they have. mine:NAME makes a new one."),
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option("--remove", metavar="TAG", help="A tag that they do not have.")
    ] = None,
    withdraw: Annotated[
        list[str] | None, typer.Option("--withdraw", metavar="TAG", help="Let the models decide again.")
    ] = None,
    db: DatabaseOption = None,
) -> None:
    """Add or remove tags. Corrections outrank every model and outlive re-tagging.

    Example: scenetag correct --filter "album:Rome" --add "trip:rome" --remove "indoor"
    """
    with open_catalog(db) as catalog:
        count = catalog.correct(
            photos or (), filter=filter, add=add or (), remove=remove or (), withdraw=withdraw or ()
        )
    say(f"Corrected {count:,} photo{'s' * (count != 1)}.")
