"""The options of one call to translate, and the checks of the text that it is given."""

from collections.abc import Iterable
from dataclasses import dataclass

from nmt.errors import ConfigError, DataError
from nmt.files import MAX_LINE_CHARS
from nmt.settings import check_number
from nmt.text.glossary import Glossary

MAX_BEAM = 200


@dataclass(frozen=True)
class DecodeOptions:
    """If `as_is` is None, it is on for a model that was trained on tokenised text.

    Without `corrections`, the `memory` is the corpus alone. With `nearest`, a translation that is
    not approved comes with the approved pair that is most like it.
    """

    beam: int = 5
    nbest: int = 1
    as_is: bool | None = None
    glossary: Glossary | None = None
    memory: bool = True
    alignments: bool = False
    corrections: bool = True
    nearest: bool = False

    def __post_init__(self) -> None:
        check_number("--beam", self.beam, int, 1, MAX_BEAM)
        check_number("--nbest", self.nbest, int, 1, MAX_BEAM)


def checked_lines(lines: str | Iterable[str]) -> list[str]:
    """The lines as a list. Anything but valid text within the limit of a line is refused."""
    listed = [lines] if isinstance(lines, str) else list(lines)
    for number, line in enumerate(listed, 1):
        if not isinstance(line, str):
            raise ConfigError(f"Item {number} is {type(line).__name__}, where text was expected.")
        if len(line) > MAX_LINE_CHARS:
            raise DataError(f"Line {number} is over the limit of {MAX_LINE_CHARS:,} characters.")
        try:
            line.encode()
        except UnicodeEncodeError:
            raise DataError(f"Line {number} is not valid Unicode. Check its encoding.") from None
    return listed
