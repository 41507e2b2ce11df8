"""A helper outside both folders of checks, which only a hidden check imports."""


def scaled(values):
    return values / max(values.max(), -values.min())
