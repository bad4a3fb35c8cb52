"""Optimizes a Python function through `apolune serve`, two experiments at a time."""

from pathlib import Path

from apolune_client import Campaign


def hardness(temperature: float, quench: str) -> float:
    return (60 if quench == "oil" else 52) - ((temperature - 540) / 60) ** 2


with Campaign(str(Path(__file__).with_suffix(".lua"))) as campaign:
    for _ in range(8):
        for run in campaign.ask(2, deadline=30):
            campaign.tell(run, hardness(**run["settings"]))
    best = campaign.best()
    assert best
    print(best["settings"]["quench"], best["settings"]["temperature"], best["results"]["hardness"])
