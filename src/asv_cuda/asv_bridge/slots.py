"""Give each command an environment that no other is using.

asv keeps one checkout and one installed commit in each environment's folder. Two commands that shared it
would measure each other's commits, so a command takes the first copy of the folder that is not locked.
"""

import functools
import itertools
from pathlib import Path
from typing import Any

from asv.environment import Environment, ExistingEnvironment
from filelock import FileLock, Timeout

from .. import git
from . import configuration, workspaces

_held: dict[tuple[Path, int], tuple[str, FileLock]] = {}


def release(env_dir: Path) -> None:
    """Let another process use the environments under `env_dir`. Otherwise they are held until exit."""
    for key in [key for key in _held if key[0].is_relative_to(env_dir)]:
        _held.pop(key)[1].release()


def _claim(folder: Path, lane: int) -> str:
    if (folder, lane) not in _held:
        folder.parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count():
            name = f"{folder.name}-{number}" if number else folder.name
            try:
                (lock := FileLock(folder.with_name(f"{name}.lock"))).acquire(timeout=0)
            except Timeout:
                continue
            _held[folder, lane] = name, lock
            break
    return _held[folder, lane][0]


@functools.cache
def apply() -> None:
    """A command that needs two commits at once asks for each under another `lane` of its configuration."""
    construct, shared_name, check_out = (
        Environment.__init__,
        Environment.dir_name,
        Environment.checkout_project,
    )

    def dir_name(env: Any) -> str:
        if "_slot" not in vars(env):
            name = shared_name.fget(env)
            is_existing = isinstance(env, ExistingEnvironment)
            env._slot = name if is_existing else _claim(Path(env._env_dir, name).absolute(), env._lane)
        return env._slot

    def construct_in_slot(env: Any, conf: Any, *args: Any) -> None:
        env._lane = getattr(conf, "lane", 0)
        env._tree = Path(conf.repo).resolve() if Path(conf.repo, ".git").exists() else None
        construct(env, conf, *args)
        if configuration.has_only_a_program(conf):  # It has its own build. asv's default would make a wheel.
            for name in ("_build_command", "_install_command", "_uninstall_command"):
                setattr(env, name, getattr(env, name) or [])
        commit = env.installed_commit_hash
        if commit and not (git.is_at(Path(env._build_root), commit) and workspaces.is_built(env, commit)):
            env._set_installed_commit_hash(None)

    def forget_and_check_out(env: Any, repo: Any, commit: str) -> None:
        env._set_installed_commit_hash(None)  # asv does this afterwards, which is too late for a Ctrl-C.
        check_out(env, repo, commit)

    Environment.dir_name = property(dir_name)
    Environment.__init__, Environment.checkout_project = construct_in_slot, forget_and_check_out
