"""Show another folder at the working tree's path, in a mount namespace that only this command sees."""

import os

from .system import call, libc

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000


def enter_view(mounts: str) -> None:
    """`mounts` has the tree's path, and then each source and target. A source may be relative to it."""
    with open(mounts, "rb") as file:
        tree, *paths = file.read().split(b"\0")
    directory, user, group = os.getcwd(), os.geteuid(), os.getegid()
    # In a user namespace, root would lose its rights to other users' files.
    call(libc.unshare, _NEW_MOUNTS | (_NEW_USERS if user else 0))
    if user:
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for setting, text in maps.items():
            with open(f"/proc/self/{setting}", "w") as opened:
                opened.write(text)
    call(libc.mount, None, b"/", None, _RECURSIVE | _SLAVE, None)  # Or the mounts could spread to the host.
    os.chdir(tree)  # Relative paths go on leading there once it is covered.
    for source, target in zip(paths[::2], paths[1::2], strict=True):
        if os.path.exists(source):  # The user may have deleted it by now.
            call(libc.mount, source, target, None, _BIND | _RECURSIVE, None)
    os.chdir(directory)
