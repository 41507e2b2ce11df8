"""The judge's side: run the checks on a program, and score and diagnose what comes back."""
