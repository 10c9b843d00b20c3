"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hlpl_core.cli.files import OUTPUT


def _known_formats(reports: list[Path] | None) -> list[Path] | None:
    """Refuses, before any long work, a report that could not be made at the end."""
    for report in reports or ():
        from hlpl_core.report.export import format_of

        format_of(report)
    return reports


File = Annotated[Path, Argument(metavar="FILE", help="CSV, TSV, Excel, ODS, SPSS, Stata, SAS or Parquet.")]
ModelFile = Annotated[
    Path,
    Argument(metavar="MODEL", help="A .hlpl file, a model in your library, or one that comes with HLPL, such as tace."),
]
Time = Annotated[str | None, Option(metavar="COLUMN", help="Follow-up time.")]
Event = Annotated[str | None, Option(metavar="COLUMN", help="Status at the end of follow-up.")]
EventValue = Annotated[list[str] | None, Option(metavar="VALUE", help="A status that means the event. Repeatable.")]
TimeUnit = Annotated[str | None, Option(metavar="UNIT", help="days, weeks, months or years.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet, by name or number.")]
Id = Annotated[str | None, Option(metavar="COLUMN", help="Patient ID.")]
Settings = Annotated[Path | None, Option(metavar="FILE", help="A settings file; other options override it.")]
SaveSettings = Annotated[Path | None, Option(metavar="FILE", help="Write the settings used, to rerun with."), OUTPUT]
Report = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE",
        help=".html, .pdf, .docx, .xlsx (tables) or .zip (figures). Repeatable.",
        callback=_known_formats,
    ),
    OUTPUT,
]
_FIGURES = "The report's figures"
FigureWidth = Annotated[
    str | None, Option(metavar="WIDTH", help="one-column, two-column or millimetres.", rich_help_panel=_FIGURES)
]
Greyscale = Annotated[
    bool | None,
    Option("--greyscale/--colour", help="In greyscale, series differ by dash or marker.", rich_help_panel=_FIGURES),
]
CumulativeEvents = Annotated[bool | None, Option(help="Rows under the numbers at risk.", rich_help_panel=_FIGURES)]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Force = Annotated[bool, Option("--force", help="Replace output files that exist.")]
CsvOut = Annotated[Path | None, Option(metavar="FILE", help="Write CSV here, not to standard output."), OUTPUT]
Match = Annotated[
    list[str] | None,
    Option(metavar="VARIABLE=COLUMN", help="Where a variable is in the validation cohort. Repeatable."),
]
Compare = Annotated[
    list[Path] | None,
    Option(metavar="MODEL", help="Set a saved model beside this one, on the same patients. Repeatable."),
]
Constant = Annotated[
    list[str] | None,
    Option(metavar="VARIABLE=VALUE", help="For a variable that the validation cohort lacks. Repeatable."),
]
