"""Show another folder at the working tree's path, in a mount namespace that only this command sees."""

import os

from .system import call, libc

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000


def enter_view(mounts: str) -> None:
    """`mounts` lists the tree and what to show there, any other such pair, and what the tree keeps."""
    with open(mounts, "rb") as file:
        tree, shown, alias, checkout, *kept = file.read().split(b"\0")
    directory, user, group = os.getcwd(), os.geteuid(), os.getegid()
    # In a user namespace, root would lose its rights to other users' files.
    call(libc.unshare, _NEW_MOUNTS | (_NEW_USERS if user else 0))
    if user:
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for setting, text in maps.items():
            with open(f"/proc/self/{setting}", "w") as opened:
                opened.write(text)
    call(libc.mount, None, b"/", None, _RECURSIVE | _SLAVE, None)  # Or the mounts could spread to the host.
    if alias:
        call(libc.mount, checkout, alias, None, _BIND, None)
    os.chdir(tree)  # Relative paths go on leading into the real tree.
    call(libc.mount, shown, tree, None, _BIND, None)
    for name in kept:
        if os.path.exists(name) and not os.path.islink(name):  # The user may have deleted it by now.
            call(libc.mount, name, os.path.join(tree, name), None, _BIND | _RECURSIVE, None)
    os.chdir(directory)
