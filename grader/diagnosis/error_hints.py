"""A further line for errors whose own words tell a beginner little."""

from grader.protocol.messages import Raised

HINTS = {
    "NameError": "A name must be assigned or imported before it is used.",
    "RecursionError": "The function calls itself without end.",
    "bitwise_xor": "In Python `^` is not a power; `**` is.",
}


def hints_for(raised: Raised) -> list[str]:
    return [hint for words, hint in HINTS.items() if words in f"{raised.class_name} {raised.text}"]
