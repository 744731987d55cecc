"""Reads PostgreSQL's advanced regular expressions into a tree."""

import re

from ..errors import unsupported
from ..letter_case import LAST_CASED, lower_of, upper_of
from ..locales import Alphabet
from .syntax import (
    ANY,
    EMPTY,
    END,
    START,
    Assertion,
    BackReference,
    CaptureGroup,
    Character,
    Choice,
    Concatenation,
    Flags,
    Look,
    Node,
    Preference,
    Repetition,
    invalid_pattern,
    outline,
)

_ALPHA = r"\p{Alphabetic}"
_CLASSES = {
    "alnum": rf"{_ALPHA}0-9",
    "alpha": _ALPHA,
    "ascii": r"\x00-\x7f",
    "blank": r" \t",
    "cntrl": r"\p{Cc}",
    "digit": "0-9",
    "graph": r"[^\p{White_Space}\p{Cc}\p{Cn}]",
    "lower": r"\p{Lowercase}",
    "print": r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]",
    "punct": rf"[[\p{{P}}\p{{S}}]--{_ALPHA}]",
    "space": r"\p{White_Space}",
    "upper": r"\p{Uppercase}",
    "word": rf"{_ALPHA}0-9_",
    "xdigit": "0-9A-Fa-f",
}
_ASCII_CLASSES = {
    **{name: rf"[[{members}]&&[\x00-\x7f]]" for name, members in _CLASSES.items()},
    "cntrl": _CLASSES["cntrl"],
}
_LIBC_SPACE = r"[\p{White_Space}--[\x85\xa0\u2007\u202f]]"
_OTHER_CLASSES = {
    Alphabet.ASCII: _ASCII_CLASSES,
    Alphabet.FULL: {
        "alnum": rf"{_ALPHA}\p{{Nd}}",
        "digit": r"\p{Nd}",
        "punct": r"\p{P}",
        "word": rf"{_ALPHA}\p{{Nd}}_",
    },
    Alphabet.LIBC: {
        "alnum": rf"{_ALPHA}\p{{Nd}}",
        "alpha": rf"[[{_ALPHA}\p{{Nd}}]--[0-9]]",
        "graph": rf"[^{_LIBC_SPACE}\p{{Cc}}\p{{Cn}}]",
        "punct": rf"[^{_LIBC_SPACE}{_ALPHA}\p{{Nd}}\p{{Cc}}\p{{Cn}}]",
        "space": _LIBC_SPACE,
        "word": rf"{_ALPHA}\p{{Nd}}_",
    },
    Alphabet.ICU: {
        "alnum": r"\p{L}\p{Nd}",
        "alpha": r"\p{L}",
        "digit": r"\p{Nd}",
        "graph": r"[^\p{Z}\p{Cc}\p{Cf}\p{Cn}]",
        "lower": r"\p{Ll}",
        "print": r"[^\p{C}]",
        "punct": r"\p{P}",
        "space": r"\p{White_Space}\x1c-\x1f",
        "upper": r"\p{Lu}",
        "word": r"\p{L}\p{Nd}_",
    },
}
"""Where an alphabet differs from `_CLASSES`."""
_SHORTHANDS = {"d": "digit", "s": "space", "w": "word"}
_IN_LINE = Character(r"[^\n]")


_WORD_EDGES = {
    r"\m": [(False, True)],
    r"\M": [(True, False)],
    r"\y": [(False, True), (True, False)],
    r"\Y": [(False, False), (True, True)],
    "[[:<:]]": [(False, True)],
    "[[:>:]]": [(True, False)],
}
"""For each way to hold, whether a word's character comes before, and whether one comes after."""
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_CONTROLS = dict(zip("abBefnrtv", "\a\b\\\x1b\f\n\r\t\v", strict=True))
_MOST_REPEATS = 255


def read_pattern(pattern: str, flags: Flags) -> tuple[Node, int]:
    """The tree, and the number of its groups."""
    if pattern.startswith("***=") and not flags.literal:
        pattern, flags = pattern[4:], flags.with_option("q")
    if not flags.literal:
        pattern = pattern.removeprefix("***:")
        if options := re.match(r"\(\?([A-Za-z]+)\)", pattern):
            pattern = pattern[options.end() :]
            for letter in options[1]:
                flags = flags.with_option(letter)
    reader = _Reader(pattern, flags)
    return reader.whole(), reader.groups


def _literal(character: str) -> str:
    return character if character.isalnum() else f"\\U{ord(character):08x}"


def _both_cases(character: str) -> str:
    """These alone match when case is ignored: `k` does not match the Kelvin sign."""
    return _literal(lower_of(character)) + _literal(upper_of(character))


def _other_cases(first: str, last: str) -> str:
    """The cases of a range's characters that lie outside it."""
    members = map(chr, range(ord(first), min(ord(last), LAST_CASED) + 1))
    cased = (each for each in members if each.lower() != each.upper())
    others = {case(each) for each in cased for case in (lower_of, upper_of)}
    return "".join(_literal(each) for each in sorted(others) if not first <= each <= last)


def _preference(lazy_mark: str) -> Preference:
    return Preference.SHORTER if lazy_mark else Preference.LONGER


class _Reader:
    def __init__(self, pattern: str, flags: Flags) -> None:
        self.rest = pattern
        self.flags = flags
        self.classes = _CLASSES | _OTHER_CLASSES.get(flags.alphabet, {})
        self.is_ascii = flags.alphabet is Alphabet.ASCII
        self.groups = 0
        self.closed_groups: dict[int, Node] = {}
        self.in_lookaround = False

    def whole(self) -> Node:
        if self.flags.literal:
            return Concatenation(tuple(map(self._one_of, self.rest)))
        body = self._alternatives()
        if self.rest:
            raise invalid_pattern("parentheses () not balanced")
        return body

    def _take(self, syntax: str) -> re.Match[str] | None:
        found = re.match(syntax, self.rest, re.DOTALL | re.ASCII)
        if found:
            self.rest = self.rest[found.end() :]
        return found

    def _skip_comments(self) -> None:
        comment = r"\(\?#[^)]*\)?"
        self._take(rf"(?:{comment}|\s|#[^\n]*)*" if self.flags.expanded else f"(?:{comment})*")

    def _alternatives(self) -> Node:
        branches: list[list[Node]] = [[]]
        self._skip_comments()
        while self.rest and not self.rest.startswith(")"):
            if self._take(r"\|"):
                branches.append([])
            else:
                branches[-1].append(self._constraint() or self._repetition())
            self._skip_comments()
        sequences = tuple(Concatenation(tuple(each)) for each in branches)
        return sequences[0] if len(sequences) == 1 else Choice(sequences)

    def _constraint(self) -> Assertion | None:
        if found := self._take(r"\\[AZ]"):
            return START if found[0] == r"\A" else END
        if found := self._take("|".join(map(re.escape, _WORD_EDGES))):
            word, sides = Character(f"[{self.classes['word']}]"), _WORD_EDGES[found[0]]
            return Assertion(
                tuple((Look(word, False, not a), Look(word, True, not b)) for a, b in sides)
            )
        if found := self._take(r"[$^]"):
            if self.flags.anchors_at_lines:
                return Assertion(((Look(_IN_LINE, ahead=found[0] == "$", negated=True),),))
            return END if found[0] == "$" else START
        if found := self._take(r"\(\?(<?)([=!])"):
            outer, self.in_lookaround = self.in_lookaround, True
            look = Look(self._enclosed(), ahead=not found[1], negated=found[2] == "!")
            self.in_lookaround = outer
            return Assertion(((look,),))
        return None

    def _repetition(self) -> Node:
        atom = self._atom()
        self._skip_comments()
        if found := self._take(r"([*+?])(\??)"):
            return Repetition(atom, *_QUANTIFIERS[found[1]], _preference(found[2]))
        if not re.match(r"\{[0-9]", self.rest):
            return atom
        bounds = self._take(r"\{(\d{1,9})(?:,(\d{0,9}))?\}(\??)")
        if bounds is None and "}" not in self.rest:
            raise invalid_pattern("braces {} not balanced")
        if bounds is None or not int(bounds[1]) <= int(bounds[2] or _MOST_REPEATS) <= _MOST_REPEATS:
            raise invalid_pattern("invalid repetition count(s)")
        least, is_range = int(bounds[1]), bounds[2] is not None
        most = (int(bounds[2]) if bounds[2] else None) if is_range else least
        if most == 0:
            return EMPTY
        return Repetition(atom, least, most, _preference(bounds[3]) if is_range else None)

    def _atom(self) -> Node:
        if self._take(r"[*+?]|\{\d"):
            raise invalid_pattern("quantifier operand invalid")
        if self._take(r"\(\?:") or (self.in_lookaround and self._take(r"\(")):
            return self._enclosed()
        if self._take(r"\("):
            number = self.groups = self.groups + 1
            body = self.closed_groups[number] = self._enclosed()
            return CaptureGroup(number, body)
        if self._take(r"\["):
            return Character(self._bracket())
        if self._take(r"\."):
            return _IN_LINE if self.flags.dot_skips_newline else ANY
        if shorthand := self._shorthand():
            return Character(shorthand)
        return self._back_reference() or self._one_of(self._character())

    def _one_of(self, character: str) -> Character:
        if self._folds(character) and lower_of(character) != upper_of(character):
            return Character(f"[{_both_cases(character)}]")
        return Character(_literal(character), character)

    def _folds(self, character: str) -> bool:
        return self.flags.ignore_case and (character.isascii() or not self.is_ascii)

    def _enclosed(self) -> Node:
        body = self._alternatives()
        if not self._take(r"\)"):
            raise invalid_pattern("parentheses () not balanced")
        return body

    def _back_reference(self) -> BackReference | None:
        """Several digits are an octal code instead, unless there are that many groups."""
        found = re.match(r"\\([1-9][0-9]{0,8})", self.rest)
        if found is None or (number := int(found[1])) > max(self.groups, 9):
            return None
        if self.in_lookaround or number not in self.closed_groups:
            raise invalid_pattern("invalid backreference number")
        self.rest = self.rest[found.end() :]
        shape = outline(self.closed_groups[number])
        return BackReference(number, shape, self.flags.ignore_case, self.flags.alphabet)

    def _shorthand(self) -> str | None:
        found = self._take(r"\\([dDsSwW])")
        if found is None:
            return None
        return f"[{'^' * found[1].isupper()}{self.classes[_SHORTHANDS[found[1].lower()]]}]"

    def _character(self) -> str:
        if found := self._take(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|x[0-9a-fA-F]+)"):
            if (code := int(found[1][1:], 16)) > 0x10FFFF:
                raise unsupported("a code point beyond Unicode in a regular expression")
            return chr(code)
        if found := self._take(r"\\([0-3][0-7]{2}|[0-7]{2}|0)"):
            return chr(int(found[1], 8))
        if found := self._take(r"\\c(.)"):
            return chr(ord(found[1]) & 31)
        if found := self._take(r"\\([abBefnrtv])"):
            return _CONTROLS[found[1]]
        if found := self._take(r"\\[^A-Za-z0-9]|[^\\]"):
            return found[0][-1]
        raise invalid_pattern("invalid escape \\ sequence")

    def _bracket(self) -> str:
        negated = self._take(r"\^")
        members = [self._member()]
        while not self._take(r"\]"):
            members.append(self._member())
        opening = "[" if not negated else r"[^\n" if self.flags.dot_skips_newline else "[^"
        return f"{opening}{''.join(members)}]"

    def _member(self) -> str:
        member = self._named_class() or self._shorthand()
        if member is None:
            first = last = self._endpoint()
            if is_range := self._take(r"-(?!\])"):
                last = "" if self._named_class() or self._shorthand() else self._endpoint()
            if last < first:
                raise invalid_pattern("invalid character range")
            member = f"{_literal(first)}-{_literal(last)}"
            if self._folds(first):
                last = min(last, "\x7f") if self.is_ascii else last
                member = member + _other_cases(first, last) if is_range else _both_cases(first)
        if re.match(r"-[^\]]", self.rest):
            raise invalid_pattern("invalid character range")
        return member

    def _named_class(self) -> str | None:
        found = self._take(r"\[:(.*?):\]")
        if found is None:
            return None
        if found[1] not in _CLASSES:
            raise invalid_pattern("invalid character class")
        is_cased = found[1] in ("lower", "upper")
        return self.classes["alpha" if is_cased and self.flags.ignore_case else found[1]]

    def _endpoint(self) -> str:
        if found := self._take(r"\[([.=])(.+?)\1\]"):
            if len(found[2]) > 1:
                raise unsupported("a named collating element in a regular expression")
            return found[2]
        if not self.rest or self._take(r"\[[.=:]"):
            raise invalid_pattern("brackets [] not balanced")
        return self._character()
