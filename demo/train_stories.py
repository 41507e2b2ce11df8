"""The text that `demo.train` learns: tiny stories from a grammar, with one token for each word.

Each story refers back to its first sentence, so no table of neighbouring words can write one. And
since we know the grammar, we can tell a valid story from a broken one, and the lowest loss.
"""

import math
import random

NAMES = {"Ada": "she", "Mia": "she", "Zoe": "she", "Ben": "he", "Leo": "he", "Sam": "he"}
# The slots that are drawn freely. The pronoun follows from the name.
CHOICES = {
    "name": list(NAMES),
    "colour": ["red", "blue", "green", "black", "white"],
    "thing": ["key", "hat", "book", "coin", "drum", "kite"],
    "place": ["garden", "attic", "forest", "kitchen"],
    "animal": ["fox", "owl", "cat", "goat"],
}
OPENING = "{name} finds a {colour} {thing} in the {place} ."
ENDINGS = [
    "then {pronoun} gives the {colour} {thing} to the {animal} .",
    "the {animal} wants the {thing} , but {name} keeps it .",
    "so {pronoun} leaves the {place} and shows the {animal} the {thing} .",
]
BREAK = "<break>"  # stands between two stories

Story = list[str]


def draw(rng: random.Random) -> Story:
    slots = {slot: rng.choice(words) for slot, words in CHOICES.items()}
    return _fill(rng.choice(ENDINGS), slots)


def is_valid(story: Story) -> bool:
    """Whether the grammar could have written these words."""
    slots = {}
    for slot, words in CHOICES.items():
        used = [word for word in story if word in words]
        if not used:
            return False
        slots[slot] = used[0]
    return any(story == _fill(ending, slots) for ending in ENDINGS)


def lowest_loss(stories: list[Story]) -> float:
    """The mean loss, over the words and breaks, of a model that knows the grammar exactly."""
    n_possible = len(ENDINGS) * math.prod(len(words) for words in CHOICES.values())
    n_targets = sum(len(story) + 1 for story in stories)
    return len(stories) * math.log(n_possible) / n_targets


def vocabulary() -> list[str]:
    """Every word once. A word's place in the list is its id."""
    fixed = [word for word in " ".join([OPENING, *ENDINGS]).split() if not word.startswith("{")]
    drawn = [word for words in CHOICES.values() for word in words]
    return list(dict.fromkeys([BREAK, *fixed, *drawn, *NAMES.values()]))


def _fill(ending: str, slots: dict[str, str]) -> Story:
    return f"{OPENING} {ending}".format(pronoun=NAMES[slots["name"]], **slots).split()
