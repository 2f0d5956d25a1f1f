"""A way to measure the repository, with the evidence for it and against it."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...subjects.recipe import Recipe
from .tree import Tree

LINE_NUMBERS = "-lineinfo -g"
"""With these flags of nvcc's, a failure can name its line."""
OLDEST_CAPABILITY = 80
"""What is built for where there is no GPU to ask. Newer ones run it through its PTX."""
NEEDS_DATA, NEEDS_ARGUMENTS = "needs data or a download", "needs arguments"
NEEDS_GPUS = "needs several GPUs or processes"


@dataclass
class Candidate:
    recipe: Recipe = field(default_factory=Recipe)
    score: float = 0
    doubts: list[str] = field(default_factory=list)
    """What the user should check, each as the end of a sentence that starts with "It"."""
    obstacles: list[str] = field(default_factory=list)
    """Why it would not work as it is, in the same form."""

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.obstacles, self.score

    def doubt(self, text: str, cost: float) -> None:
        self.doubts.append(text)
        self.score -= cost


def prominence(tree: Tree, path: str) -> float:
    """How far its name, its place and the READMEs say that this is what the maintainers run."""
    file = PurePosixPath(path)
    score = 3 if re.search(r"bench|perf(?!ect)|speed", path, re.IGNORECASE) else 0
    score += bool(re.search(r"example|demo|sample|train|main", path, re.IGNORECASE))
    score -= 3 * bool(
        re.search(r"baseline|tutorial|educational|(^|/)docs?/|compil|debug", path, re.IGNORECASE)
    )
    spellings = {file.name, f"./{file.stem}", f"-m {path.removesuffix('.py').replace('/', '.')}"}
    readmes = tree.readmes(path)
    score += 2 * any(
        re.search(rf"(?<!\w){re.escape(name)}\b", readmes) for name in spellings if name in readmes
    )
    # A library's README speaks most of its main operations.
    subject = re.sub(r"^(test|bench(mark)?)s?[-_]|[-_](test|bench(mark)?)s?$", "", file.stem).lower()
    pattern = re.sub(r"[^a-z0-9]+", ".?", subject)
    mentions = re.findall(rf"{pattern}(?![a-z])", tree.readmes(file.name).lower())
    return score + min(len(mentions), 10) / 10 - len(file.parts) / 4
