"""Opcodes in a reviewer's words."""

import functools
import re

_KINDS = {
    "local loads and stores": "LDL|STL",
    "global loads": "LDG|LDGSTS|UTMALDG",
    "global stores": "STG|UTMASTG",
    "shared loads": "LDSM?",
    "shared stores": "STSM?",
    "constant loads": "U?LDCU?",
    "generic loads and stores": "LD|ST",
    "atomics": "ATOM[GS]?|REDG?",
    "barriers and fences": "BAR|MEMBAR|FENCE",
    "shuffles and votes": "SHFL|C?REDUX|VOTEU?|MATCH",
    "tensor-core products": "[A-Z]+MMA",
    "double-precision arithmetic": "D(ADD|FMA|MNMX|MUL|SETP)",
    "conversions": "U?(F2FP?|F2IP?|I2FP?|I2IP?|FRND)",
    "special functions": "MUFU",
    "half-precision arithmetic": "H(ADD|FMA|MNMX|MUL|SETP?)2",
    "float arithmetic": "U?F(ADD|FMA|MNMX|MUL|SEL|SETP?|CHK)2?",
    "integer arithmetic and moves": (
        "U?(IADD3?|IMAD|IMUL|IABS|IDP|ISETP|V?IMNMX3?|VIADD(MNMX)?|LEA|P?LOP3|SHF|PRMT|SEL|POPC|FLO|SGXT"
        "|BREV|MOV|R2UR|C?S2U?R|P2R|R2P)"
    ),
    "branches and calls": "BRA|BRXU?|BSSY|BSYNC|BREAK|CALL|RET|EXIT|WARPSYNC",
}


@functools.cache
def kind(opcode: str) -> str:
    """Any other text is returned as it is."""
    return next((words for words, pattern in _KINDS.items() if re.fullmatch(pattern, opcode)), opcode)
