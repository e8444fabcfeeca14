"""What files of an app's strings share: their members by key, and merging one file into another."""

import bisect
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from nmt.datatypes import Message
from nmt.files import Input
from nmt.formats.app_strings.values import is_prose
from nmt.formats.base import Unit, Updatable
from nmt.formats.passages import Node, Passage, Writer
from nmt.formats.splicing import SplicedDocument
from nmt.text.format_strings import Syntax


@dataclass(slots=True)
class Member:
    """A key with its value, at source[start:end]. A group has `members`, which lie within `inner`.

    Any other has a `value`, in a form that doesn't depend on the file's layout.
    """

    key: str
    start: int
    end: int
    value: str = ""
    members: list["Member"] | None = None
    inner: tuple[int, int] = (0, 0)

    def leaves(self, path: str = "") -> Iterator[tuple[str, "Member"]]:
        for member in self.members or ():
            own = f"{path}.{member.key}"
            yield from [(own[1:], member)] if member.members is None else member.leaves(own)


class StringsDocument(SplicedDocument, Updatable):
    """Each string's key is its context in the memory. A subclass sets `root`.

    `separator` stands between members. With `copies_all`, a translation needs even the members that
    have nothing to translate.
    """

    root: Member
    separator, copies_all = "", False

    def add(self, key: str, nodes: Sequence[Node], write: Writer, syntax: Syntax) -> None:
        if (
            nodes
            and (passage := Passage(nodes, write)).has_words
            and is_prose(passage.message.text)
        ):
            passage.message = Message(passage.message.text, syntax.kinds, key)
            self.passages.append(passage)

    def units(self) -> dict[str, Unit]:
        return {key: Unit(leaf.value, leaf.value) for key, leaf in self.root.leaves()}

    def leave_alone(self, keys: Container[str]) -> None:
        kept = [leaf for key, leaf in self.root.leaves() if key in keys]
        starts = [leaf.start for leaf in kept]

        def is_kept(at: int) -> bool:
            index = bisect.bisect_right(starts, at)
            return index > 0 and at < kept[index - 1].end

        self.passages = [passage for passage in self.passages if not is_kept(passage.start)]

    def merged(self, source: Self, ours: Container[str]) -> Input:
        starts = [passage.start for passage in source.passages]

        def is_needed(member: Member) -> bool:
            first, last = (bisect.bisect_left(starts, at) for at in (member.start, member.end))
            return self.copies_all or first < last

        def copy(member: Member) -> str:
            return self.with_own_line_ends(source.source[member.start : member.end])

        def group(own: Member, new: Member, path: str) -> str:
            """The text of a group of this file, with what the source's has and it lacks."""
            present = {member.key for member in own.members or ()}
            partners = {member.key: member for member in new.members or ()}
            # What is missing goes after the last member before it that this file has too.
            missing: dict[str | None, list[tuple[str, str]]] = {}
            last, own_gaps = None, dict(self._gaps(own))
            for (key, gap), member in zip(source._gaps(new), new.members or (), strict=True):
                if key in present:
                    last = key
                elif is_needed(member):
                    indent = _indent(own_gaps[last] if last else next(iter(own_gaps.values()), gap))
                    missing.setdefault(last, []).append((indent or _indent(gap), copy(member)))
            items = missing.pop(None, [])
            for (key, gap), member in zip(self._gaps(own), own.members or (), strict=True):
                partner, name = partners.get(key), f"{path}.{key}"
                if member.members is not None:
                    is_group = partner is not None and partner.members is not None
                    items.append(
                        (gap, group(member, partner if partner and is_group else _NONE, name))
                    )
                elif partner and (name[1:] in ours or not member.value):
                    items.append((gap, copy(partner)))
                elif name[1:] not in ours:
                    items.append((gap, self.source[member.start : member.end]))
                elif gap.strip():  # Our draft of a string that is gone goes too, but not a comment.
                    items.append((gap.rstrip(), ""))
                items += missing.pop(key, [])
            if not own.members:
                return copy(new) if items else self.source[own.start : own.end]
            head, tail = (
                self.source[own.start : own.inner[0]],
                self.source[own.members[-1].end : own.end],
            )
            return head + self.separator.join(gap + text for gap, text in items) + tail

        text = self.with_declarations_of(source, group(self.root, source.root, ""))
        return self.file.with_text(
            self.source[: self.root.start] + text + self.source[self.root.end :]
        )

    def with_declarations_of(self, source: Self, root: str) -> str:
        """The text of the root, with whatever it must declare to hold the source's members."""
        return root

    def with_own_line_ends(self, text: str) -> str:
        return re.sub(r"\r?\n", "\r\n" if "\r\n" in self.source[:4096] else "\n", text)

    def _gaps(self, group: Member) -> Iterator[tuple[str, str]]:
        """Each member's key, and what stands before it but for the separator."""
        at = group.inner[0]
        for member in group.members or ():
            yield member.key, self.source[at : member.start].replace(self.separator, "", 1)
            at = member.end

    def indent_before(self, at: int) -> str:
        return _indent(self.source[max(0, at - 200) : at])


_NONE = Member("", 0, 0, members=[])


def _indent(gap: str) -> str:
    """The white space that a gap ends in, from its last line end on."""
    space = gap[len(gap.rstrip()) :]
    return "".join(re.findall(r"\r?\n[^\n]*\Z", space)) or space
