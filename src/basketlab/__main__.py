"""``python -m basketlab`` is the ``basketlab`` command."""

from basketlab.runner.cli import app

if __name__ == "__main__":
    app(prog_name="basketlab")
