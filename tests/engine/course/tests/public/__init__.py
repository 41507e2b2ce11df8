"""Checks that students receive. They must not spell any answer."""
