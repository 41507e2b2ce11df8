"""Name the mistake in a failing answer. Nothing here runs any code.

`rules` compares how the answer fails with the stored `signatures` of the bank's mistakes.
`error_hints` adds a line to an exception whose own words tell a beginner little.
"""
