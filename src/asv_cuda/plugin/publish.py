"""Build the site aside and then swap it in. asv begins by deleting html/, with the file that git tracks."""

import copy
import shutil
import tempfile
from pathlib import Path
from typing import Any

from asv import util
from asv.commands.publish import Publish

_KEPT = ".gitignore"


def apply() -> None:
    stock = Publish.run

    def publish(conf: Any, **options: Any) -> None:
        site = Path(conf.html_dir).resolve()
        site.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=site.name, suffix=".partial", dir=site.parent) as scratch:
            new, aside = Path(scratch, "new"), copy.copy(conf)
            aside.html_dir = str(new)
            try:
                stock(aside, **options)
            except KeyboardInterrupt:
                raise util.UserError(f"Interrupted. {site} is as it was.") from None
            if (site / _KEPT).exists():
                shutil.copy(site / _KEPT, new)
            if site.exists():
                site.rename(Path(scratch, "old"))
            new.rename(site)

    Publish.run = staticmethod(publish)
