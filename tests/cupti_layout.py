"""Check what we assume of CUPTI's records and constants against its own headers, with the C compiler."""

import re
import struct
import tempfile
from pathlib import Path

from asv_cuda.measuring.trace import cupti
from projects import ROOT, expect, run

# The first version of each record that the oldest supported CUPTI can emit.
OLDEST = {"Kernel": 9, "Memcpy": 5, "Memset": 4, "MemcpyPtoP": 4, "Memory": 3, "Marker": 2, "GraphTrace": 2}


def places(layout, *names):
    """The offset and size of each field that a `struct.Struct` reads. None names one that is not used."""
    ends = [found.end() for found in re.finditer(r"[^\dx]", layout.format)]
    sizes = [struct.calcsize(layout.format[end - 1]) for end in ends]
    spans = [
        (struct.calcsize(layout.format[:end]) - size, size) for end, size in zip(ends, sizes, strict=True)
    ]
    return {name: span for name, span in zip(names, spans, strict=True) if name}


# The numbers in the enums of the C files that trace a user's program.
_SOURCE = "".join(path.read_text() for path in (ROOT / "src/asv_cuda/programs/traces/inject").glob("*.c"))
IN_C = {name: int(number) for name, number in re.findall(r"\b([A-Z_]+) = (\d+)\b", _SOURCE)}
_SIZES = {"registersPerThread": 2, "copyKind": 1}
_LONG = r"start|bytes|name|address|timestamp|domain|function.*|symbolName|context|resource.*|cubinSize|pCubin"


def in_c(prefix, **fields):
    """Each field is at the C constant of that ending. An end follows a start, and a block a grid."""
    found = {
        field: (IN_C[f"{prefix}_{ending}"], 8 if re.fullmatch(_LONG, field) else _SIZES.get(field, 4))
        for field, ending in fields.items()
    }
    if "start" in found:
        found["end"] = found["start"][0] + 8, 8
    if "gridX" in found:
        found |= {"blockX": (found["gridX"][0] + 12, 4), "dynamicSharedMemory": (found["gridX"][0] + 28, 4)}
    return found


_KERNEL = {
    "start": "START",
    "deviceId": "DEVICE",
    "gridX": "GRID",
    "correlationId": "CORRELATION",
    "name": "NAME",
}
_COPY = in_c("COPY", bytes="BYTES", start="START", deviceId="DEVICE", streamId="STREAM")
_REGISTERS = in_c("KERNEL", registersPerThread="REGISTERS")

TIMED = "start", "end", "correlationId"
FIELDS = [
    *((record, places(cupti._KIND, "kind")) for record in OLDEST),
    ("Kernel", _REGISTERS | in_c("KERNEL", **_KERNEL, streamId="STREAM", graphId="GRAPH")),
    ("Memcpy", _COPY | in_c("COPY", copyKind="KIND", correlationId="CORRELATION")),
    ("Memset", _COPY | in_c("COPY", correlationId="CORRELATION")),
    ("MemcpyPtoP", _COPY | in_c("PEER", correlationId="CORRELATION")),
    (
        "GraphTrace",
        in_c(
            "GRAPH",
            correlationId="CORRELATION",
            start="START",
            deviceId="DEVICE",
            graphId="ID",
            streamId="STREAM",
        ),
    ),
    ("DeviceGraphTrace", in_c("GRAPH", start="START") | in_c("DEVICE_GRAPH", deviceId="DEVICE")),
    (
        "Memory",
        in_c(
            "MEMORY",
            memoryOperationType="OPERATION",
            memoryKind="KIND",
            address="ADDRESS",
            bytes="BYTES",
            timestamp="TIME",
        ),
    ),
    ("Marker", in_c("MARKER", flags="FLAGS", timestamp="TIME", id="ID", name="NAME", domain="DOMAIN")),
    (
        "CallbackData",
        in_c(
            "DATA",
            callbackSite="SITE",
            functionParams="PARAMETERS",
            functionReturnValue="RESULT",
            correlationId="CORRELATION",
        ),
    ),
    ("ResourceData", in_c("RESOURCE", resourceDescriptor="DESCRIPTOR")),
    ("ModuleResourceData", in_c("MODULE", cubinSize="SIZE", pCubin="CUBIN")),
    ("Kernel", places(cupti._KERNEL_FIELDS, "start", "end", "streamId", "correlationId", "name")),
    ("API", places(cupti._CALL_FIELDS, "cbid", *TIMED)),
    ("CallbackData", in_c("DATA", functionName="FUNCTION", symbolName="KERNEL", context="CONTEXT")),
    ("Memset", in_c("SET", value="VALUE")),
    ("Memcpy", places(cupti._COPY_FIELDS, "copyKind", *TIMED)),
    ("Memset", places(cupti._COPY_FIELDS, None, *TIMED)),
    ("MemcpyPtoP", places(cupti._PEER_COPY_FIELDS, "copyKind", *TIMED)),
    (
        "Memory",
        places(cupti._MEMORY_FIELDS, "memoryOperationType", "memoryKind", "address", "bytes", "timestamp"),
    ),
]
"""Each record, and the offset and size that we assume for its fields."""

_COPY_KINDS = {name: number for number, name in reversed(cupti._COPY_NAMES.items())}
CONSTANTS = {
    "CUPTI_ACTIVITY_KIND_MEMCPY": cupti._COPY,
    "CUPTI_ACTIVITY_KIND_MEMSET": cupti._SET,
    "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL": cupti._KERNEL,
    "CUPTI_ACTIVITY_KIND_MEMCPY2": cupti._PEER_COPY,
    "CUPTI_ACTIVITY_KIND_MEMORY2": cupti._MEMORY,
    "CUPTI_ACTIVITY_MEMCPY_KIND_HTOD": _COPY_KINDS["copy to the device"],
    "CUPTI_ACTIVITY_MEMCPY_KIND_DTOH": _COPY_KINDS["copy to the host"],
    "CUPTI_ACTIVITY_MEMCPY_KIND_HTOH": _COPY_KINDS["copy on the host"],
    "CUPTI_ACTIVITY_KIND_DRIVER": cupti._DRIVER_CALL,
    "CUPTI_ACTIVITY_KIND_RUNTIME": cupti._RUNTIME_CALL,
    "CUPTI_ACTIVITY_MEMCPY_KIND_PTOP": _COPY_KINDS["copy to a peer"],
    "CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE": cupti._RELEASE,
    "CUPTI_ACTIVITY_MEMORY_KIND_DEVICE": cupti._ON_DEVICE[0],
    "CUPTI_ACTIVITY_MEMORY_KIND_MANAGED": cupti._ON_DEVICE[1],
    "CUPTI_ACTIVITY_FLAG_FLUSH_FORCED": cupti._FORCED,
    "CUPTI_ERROR_MAX_LIMIT_REACHED": cupti._NO_MORE_RECORDS,
    "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED": cupti._HAS_A_SUBSCRIBER,
}
_NAMES_IN_C = {
    "CUPTI_ACTIVITY_KIND_MEMCPY": "KIND_COPY",
    "CUPTI_ACTIVITY_KIND_MEMSET": "KIND_SET",
    "CUPTI_ACTIVITY_KIND_DRIVER": "KIND_DRIVER",
    "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL": "KIND_KERNEL",
    "CUPTI_ACTIVITY_KIND_MEMCPY2": "KIND_PEER_COPY",
    "CUPTI_ACTIVITY_KIND_MARKER": "KIND_MARKER",
    "CUPTI_ACTIVITY_KIND_MEMORY2": "KIND_MEMORY",
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": "KIND_GRAPH",
    "CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE": "KIND_DEVICE_GRAPH",
    "CUPTI_ACTIVITY_MEMCPY_KIND_HTOD": "HOST_TO_DEVICE",
    "CUPTI_ACTIVITY_MEMCPY_KIND_DTOH": "DEVICE_TO_HOST",
    "CUPTI_ACTIVITY_MEMCPY_KIND_HTOA": "HOST_TO_ARRAY",
    "CUPTI_ACTIVITY_MEMCPY_KIND_ATOH": "ARRAY_TO_HOST",
    "CUPTI_ACTIVITY_MEMCPY_KIND_HTOH": "HOST_TO_HOST",
    "CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE": "MEMORY_PAGEABLE",
    "CUPTI_ACTIVITY_MEMORY_KIND_PINNED": "MEMORY_PINNED",
    "CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC": "MEMORY_STATIC",
    "CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC": "MEMORY_MANAGED_STATIC",
    "CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE": "MEMORY_RELEASE",
    "CUPTI_ACTIVITY_FLAG_MARKER_START": "MARKER_START",
    "CUPTI_ACTIVITY_FLAG_MARKER_END": "MARKER_END",
    "CUPTI_CB_DOMAIN_DRIVER_API": "DOMAIN_DRIVER",
    "CUPTI_API_EXIT": "SITE_EXIT",
    "CUDA_ERROR_OUT_OF_MEMORY": "OUT_OF_MEMORY",
    "CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH": "INSTANTIATE_FOR_DEVICE",
    "CUPTI_CBID_RESOURCE_MODULE_LOADED": "MODULE_LOADED",
    "CUPTI_CB_DOMAIN_RESOURCE": "DOMAIN_RESOURCE",
    "CUPTI_CBID_RESOURCE_CONTEXT_CREATED": "CONTEXT_CREATED",
    "CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING": "CONTEXT_ENDING",
    "CUPTI_ERROR_MAX_LIMIT_REACHED": "NO_MORE_RECORDS",
    "CUPTI_ACTIVITY_FLAG_FLUSH_FORCED": "FORCED",
}
CONSTANTS["offsetof(CUlaunchConfig, hStream)"] = IN_C["CONFIG_STREAM"]
CONSTANTS |= {f"({name})": IN_C[ours] for name, ours in _NAMES_IN_C.items()}


def check(include, fields=FIELDS, constants=CONSTANTS):
    """Assert all of it for the CUPTI whose headers are in `include`. Returns the records checked."""
    declared = "".join(path.read_text() for path in include.glob("cupti_[ac]*.h"))
    lines = ["#include <stddef.h>", "#include <cupti_activity.h>"]
    lines += [f'_Static_assert({name} == {value}, "{name}");' for name, value in constants.items()]
    checked = set()
    for record, assumed in fields:
        found = re.findall(rf"}}\s*(CUpti_(?:Activity)?{record}(\d*))\s*;", declared)
        names = [name for name, version in found if int(version or 0) >= OLDEST.get(record, 0)]
        assert names, record
        checked.update(names)
        lines += [
            f"_Static_assert(offsetof({name}, {field}) == {offset} && "
            f'sizeof((({name} *)0)->{field}) == {size}, "{name}.{field}");'
            for name in names
            for field, (offset, size) in assumed.items()
        ]
    with tempfile.TemporaryDirectory() as folder:
        # The real one needs nvcc's headers, and no record holds any of its types.
        Path(folder, "builtin_types.h").touch()
        Path(folder, "layout.c").write_text("\n".join(lines) + "\n")
        runtime = include.parents[1] / "cuda_runtime/include"  # where CUDA 12's wheels keep cuda.h
        expect(run(["cc", "-fsyntax-only", "-I.", f"-I{include}", f"-I{runtime}", "layout.c"], folder), 0)
    return checked
