"""Options of the commands that read logs. Each replaces a key of the plant file's `[log]`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from digesta.base.errors import InputError

if TYPE_CHECKING:
    from digesta.formats.logs.reader import PlantLog
    from digesta.formats.plant_file import PlantFile

Zone = Annotated[
    str | None, typer.Option(help="The zone of times without an offset, such as Europe/Berlin.")
]
Encoding = Annotated[
    str | None, typer.Option(help="The encoding of a CSV file that is not UTF-8, such as cp1252.")
]
Decimal = Annotated[
    str | None, typer.Option(help="The decimal mark, . or , where the numbers do not tell.")
]
DateFormat = Annotated[
    str | None, typer.Option(help="The form of dates that do not tell, such as %d/%m/%Y.")
]


def chosen_logs(paths: Iterable[Path], plant: "PlantFile", **options: str | None) -> "PlantLog":
    """Read the logs, and say on standard error what is left out."""
    from digesta.formats.logs.reader import read_logs
    from digesta.formats.yields import require_possible_gas

    daily = [feed.name for feed in plant.feeds if feed.reports == "daily_total"]
    if daily and options.get("zone") not in (None, plant.log.zone or "UTC"):
        raise InputError(
            f"{daily[0]} is a daily total, whose days the estimator counts in the plant's own "
            "zone. Put `zone` in the plant file's [log], and leave --zone out."
        )
    log = read_logs(paths, plant.model_copy(update={"log": plant.log.with_options(**options)}))
    for note in log.notes:
        typer.echo(note, err=True)
    require_possible_gas(log, plant)
    return log
