"""Name the mistake in a failing answer. Nothing here runs any code.

`rules` decides. It compares how the answer fails with the stored `signatures` of the bank's
mistakes, and falls back on the `general` mistakes and the `slips`, which hold for every TODO.
"""
