"""Name the machine from its hardware. asv would ask at a prompt, and offer the hostname."""

from typing import Any

from asv import util
from asv.machine import Machine

from ..errors import Problem
from ..machine import gpus, identity


def _load(*args: Any, machine_name: str | None = None, **options: Any) -> Any:
    try:
        fields = identity.fields(gpus.measured(), identity.cpu_model())
    except Problem as problem:
        raise util.UserError(str(problem)) from None
    # `--machine` only adds a label, so that two kinds of hardware can never share a line.
    if machine_name and not machine_name.endswith(fields["machine"]):
        machine_name = f"{machine_name}-{fields['machine']}"
    machine = Machine()
    vars(machine).update(fields, machine=util.sanitize_filename(machine_name or fields["machine"]))
    return machine


def apply() -> None:
    Machine.load = staticmethod(_load)
