"""Write the reference, and the output and pictures of the manual's code, anew: `python -m tests.manual [PAGE ...]`."""

import re
import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from tests.engines.servers import postgres_server
from tests.manual import pages, reference

reference.PATH.write_text(reference.page_text(), encoding="utf-8")
for page in filter(pages.blocks_of, [*map(Path, sys.argv[1:])] or pages.PAGES):
    server = postgres_server() if "postgres" in pages.NEEDS.get(page.name, ()) else nullcontext("")
    with server as url, tempfile.TemporaryDirectory() as folder:
        page.write_text(text := pages.with_current_output(page, Path(folder), url), encoding="utf-8")
        for picture in map(Path, re.findall(r"!\[.*?\]\((.+?)\)", text)):
            if Path(folder, picture.name).exists():
                shutil.copy(Path(folder, picture.name), page.parent / picture)
