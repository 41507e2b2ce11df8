# Lets plain pytest run the checks: pytest tests/public --tree solutions
pytest_plugins = ["grader.running.plugin"]
