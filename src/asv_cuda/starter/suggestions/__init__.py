"""Find the commands that would measure a repository, by reading its files. Nothing in it is executed."""

from . import cmake, make, native, python
from .candidate import Candidate
from .tree import Tree

__all__ = ["Candidate", "Tree", "ranked"]
_IN_MAIN_LANGUAGE = 4


def ranked(tree: Tree, capability: int | None) -> list[Candidate]:
    """The best first. `capability` is the GPU's, such as 90, if there is one."""
    compiled = [*cmake.candidates(tree, capability), *make.candidates(tree, capability)]
    if not any(candidate.recipe.run and not candidate.obstacles for candidate in compiled):
        compiled += native.single_files(tree, capability)
    interpreted = list(python.candidates(tree, capability))
    is_in_python = len(tree.matching(r"\.py$")) > len(tree.matching(r"\.(cuh?|[ch](pp)?|cc)$"))
    for candidate in interpreted if is_in_python else compiled:
        candidate.score += _IN_MAIN_LANGUAGE
    found = compiled + interpreted
    return sorted(found, key=lambda candidate: candidate.rank, reverse=True)
