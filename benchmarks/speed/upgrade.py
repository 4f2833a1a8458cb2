"""Upgrades a store that the last release made, and then erases one of its users."""

import time

from benchmarks.releases import RELEASES, installed
from benchmarks.speed import turns
from benchmarks.speed.measuring import print_heading, print_row
from benchmarks.speed.scale import Scale
from benchmarks.speed.stores import Store


def upgrade_and_erase(postgres: str, scale: Scale) -> None:
    sizes, release = (scale.of(10_000), scale.of(100_000)), [str(installed(RELEASES[-1]).command)]
    # Any command upgrades the store before its own work, and this one has next to none.
    steps = {"Upgrade": ("create_key", "bench"), "Erasing a user": ("erase_entity", turns.user_id(1), "--no-input")}
    print_heading(f"From release {RELEASES[-1]}", *(f"{size:,} turns" for size in sizes))
    with Store(postgres) as small, Store(postgres) as large:
        for store, size in zip((small, large), sizes, strict=True):
            current, store.command = store.command, release
            store.run("import_turns", "-", lines=turns.small(size))
            store.command = current
        for name, arguments in steps.items():
            seconds, peaks = zip(*(_timed(store, arguments) for store in (small, large)), strict=True)
            print_row(f"{name}, time", seconds[0], seconds[1], "s")
            print_row(f"{name}, peak memory", peaks[0], peaks[1], "MB")


def _timed(store: Store, arguments: tuple[str, ...]) -> tuple[float, float]:
    began = time.monotonic()
    peak = store.run(*arguments)
    return time.monotonic() - began, peak
