"""GitHub's `${{ }}` expressions, as far as the workflows use them. Anything else is an error."""

import json
import re

_TOKEN = re.compile(r"\s*('[^']*'|[\w.-]+|&&|\|\||[=!]=|[!(),])")
_FUNCTIONS = {
    "contains": str.__contains__,
    "format": str.format,
    "fromJSON": json.loads,
    "toJSON": json.dumps,
}


def value(text, context):
    """`context` has the contexts, and the status functions such as `always`."""
    tokens = _TOKEN.findall(text)
    assert "".join("".join(tokens).split()) == "".join(text.split()), text
    tokens.append("")

    def take(*wanted):
        return tokens[0] in wanted and tokens.pop(0)

    def either():
        left = both()
        while take("||"):
            right = both()
            left = left or right
        return left

    def both():
        left = comparison()
        while take("&&"):
            right = comparison()
            left = left and right
        return left

    def comparison():
        left = operand()
        if operator := take("==", "!="):
            return (_text(left).lower() == _text(operand()).lower()) == (operator == "==")
        return left

    def operand():
        if take("!"):
            return not operand()
        if take("("):
            (inner,) = arguments()
            return inner
        word = tokens.pop(0)
        if word.startswith("'"):
            return word[1:-1]
        if take("("):
            return (_FUNCTIONS | context)[word](*arguments())
        root, *keys = word.split(".")
        found = context[root]
        for key in keys:
            found = (found or {}).get(key)
        return found

    def arguments():
        found = []
        while not take(")"):
            found.append(either())
            take(",")
        return found

    result = either()
    assert tokens == [""], text
    return result


def expanded(template, context):
    """A template that is one expression keeps its type."""
    parts = re.split(r"\$\{\{(.*?)\}\}", str(template), flags=re.DOTALL)
    parts[1::2] = [value(part, context) for part in parts[1::2]]
    if len(parts) == 3 and parts[::2] == ["", ""] and isinstance(parts[1], list | dict):
        return parts[1]
    return "".join(map(_text, parts))


def holds(condition, context):
    """An `if`. Without a status function, it also needs success so far."""
    text = condition.strip().removeprefix("${{").removesuffix("}}")
    if not re.search(r"\b(always|cancelled|success)\(", text):
        text = f"success() && ({text})"
    return bool(value(text, context))


def _text(found):
    if isinstance(found, bool):
        return str(found).lower()
    return "" if found is None else str(found)
