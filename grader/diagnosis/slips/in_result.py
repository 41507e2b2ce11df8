"""Slips that show in a result, by the words in which the comparisons describe it."""

_ARRAY = "; it should be (a torch tensor|a NumPy array)"
_FUNCTION = (
    r"(a function|an object of type (\w+\.\w+|ufunc))"  # a method is named as `Tensor.clone`
)

# By name: a pattern for the failure's message, and the advice.
RULES = {
    "not-called": (
        f" is {_FUNCTION}; it should be",
        "A function or a method handed back in place of its result. It runs only with round "
        "brackets after its name.",
    ),
    "object-for-tensor": (
        rf" is an object of type [A-Z]\w*{_ARRAY}",
        "An object where its output is wanted. A class, such as those in `nn`, only builds a "
        "layer; the output comes from then calling that layer.",
    ),
    "list-for-array": (
        rf" is a list of \d+{_ARRAY}",
        "A Python list where one array or tensor is wanted. A list comprehension gives a list; "
        "join its pieces, or better, work on the whole input at once.",
    ),
    "trailing-comma": (
        f" is a tuple of 1{_ARRAY}",
        "A tuple that holds one thing. A comma at the end of a line makes such a tuple.",
    ),
    "other-library": (
        f" is (a torch tensor|a NumPy array){_ARRAY}",
        "A result from the other library. NumPy's functions give arrays and torch's give tensors, "
        "so keep to the one that this TODO uses.",
    ),
    "number-for-array": (
        f" is a single number{_ARRAY}",
        "One number where an array is wanted. A sum, a mean or a maximum with no axis gives one "
        "number, and so does a random draw with no size.",
    ),
    "entry-for-dict": (
        " is (a torch tensor|a NumPy array); it should be a dict",
        "One array where a dict of them is wanted. Assigning to a name replaces all that it "
        "held; to fill a dict, assign to one key at a time.",
    ),
    "wrong-keys": (
        " lacks .*, and should not have ",
        "Entries under other keys than those asked for. Look at how each key is built: its "
        "letters, their case, its quotes, and where its number starts.",
    ),
    "axes-lost": (
        r" has shape \(\d+,\); it should be (\[.*\] = )?\(\d+, \d",
        "A single axis where there should be more. Picking by a mask, flattening, and a sum that "
        "does not keep its axis all lose axes.",
    ),
    "not-a-number": (
        r"you have nan\.",
        "A NaN, which stands for an undefined result, such as the logarithm of a negative "
        "number, 0 / 0, or infinity over infinity. Print your values step by step to find the "
        "first.",
    ),
}
