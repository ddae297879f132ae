"""Reading the manual's Markdown pages."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def read_code_blocks(page):
    """Return the language and the text of each fenced code block in the file `page`."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
