from typing import Annotated

import typer

from scenetag_apps.cli.common import TEACHING, DatabaseOption, open_catalog, say
from scenetag_apps.cli.progress import progress

PANEL = TEACHING


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new tag.")],
    examples: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EXAMPLE]...", help="Tagged photos that show it: files, folders, URIs or ids."
        ),
    ] = None,
    counterexamples: Annotated[
        list[str] | None, typer.Option("--not", metavar="PHOTO", help="A photo or folder that does not.")
    ] = None,
    db: DatabaseOption = None,
) -> None:
    """Make a new tag from a few examples, and apply it to the catalog.

    Run it again with the name alone to learn from your corrections and to reach photos added since.

    Example: scenetag teach "rex" "Pictures/Rex" --not "Pictures/Park/other dog.jpg"
    """
    with open_catalog(db) as catalog, progress("Applying") as report:
        lesson = catalog.teach(
            name,
            examples or (),
            counterexamples or (),
            on_progress=lambda done, total: report(done, total, None),
        )
    say(f"Learned from {lesson.examples:,} marked with the tag and {lesson.counterexamples:,} without it.")
    say(f'Matches: {lesson.matches:,}. See them with: scenetag find "{lesson.tag}" --sort score')
