"""nmt report"""

from nmt.cli.parsing import Commands


def register(commands: Commands) -> None:
    parser = commands.add("report", run, "one self-contained HTML page about one run or several")
    parser.add_argument("folders", nargs="+", metavar="DIR", help="runs, or folders of runs")
    parser.add_argument(
        "-o", "--output", metavar="FILE.html", required=True, help="the page to write"
    )


def run(folders: list[str], output: str) -> None:
    from nmt.runs.reports import write_report

    write_report(folders, output)
