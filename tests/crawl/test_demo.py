import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parents[2] / "example_project" / "demo.py"


def test_the_demo_comes_through_the_redesign(tmp_path):
    done = subprocess.run(
        [sys.executable, DEMO], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "books/books: repaired" in done.stdout
    assert "amount" in done.stdout  # the class in the price's new query
    assert "the site has changed: mend parse_book" in done.stdout
    assert "Every item was right" in done.stdout
