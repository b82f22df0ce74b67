import re
from pathlib import Path

from pulsefield.cli.demo.parts import PARTS


def test_the_tour_visits_every_chapter_and_ends_in_one_page(cli):
    outcome = cli("demo -o demo --json")
    assert outcome.status == 0, outcome.err
    assert {part["chapter"] for part in outcome.json["parts"]} == set(range(1, 10))
    page = Path(outcome.json["report"]).read_text()
    assert all(f"pulsefield {command}" in page for part in PARTS for command in part.commands)
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * sum(len(part.pictures) for part in PARTS)
    assert re.search(r"turned\.png.*brick", page.split("gallery identify")[1].split("<samp>")[1])

    assert cli("demo -o demo").failed_with("--force")
    assert cli("demo -o demo --chapter 7 --force").status == 0
