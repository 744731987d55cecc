"""PostgreSQL's advanced regular expressions, rewritten for the `regex` package.

The result matches the same strings. Which of several matches it prefers is another matter:
PostgreSQL takes the longest, and a backtracking engine the first.
"""

import re
from dataclasses import dataclass, replace

from ...errors import SqlError, SqlState, unsupported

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
_SHORTHANDS = {
    letter: f"[{'^' if letter.isupper() else ''}{_CLASSES[name]}]"
    for letters, name in (("dD", "digit"), ("sS", "space"), ("wW", "word"))
    for letter in letters
}
_WORD = _SHORTHANDS["w"]
_WORD_START, _WORD_END = f"(?<!{_WORD})(?={_WORD})", f"(?<={_WORD})(?!{_WORD})"
_CONSTRAINTS = {
    r"\A": r"\A",
    r"\Z": r"\Z",
    r"\m": _WORD_START,
    r"\M": _WORD_END,
    r"\y": f"(?:{_WORD_START}|{_WORD_END})",
    r"\Y": f"(?!{_WORD_START}|{_WORD_END})",
    "[[:<:]]": _WORD_START,
    "[[:>:]]": _WORD_END,
}
_CONTROLS = dict(zip("abBefnrtv", "\a\b\\\x1b\f\n\r\t\v", strict=True))
_MOST_REPEATS = 255


@dataclass(frozen=True, slots=True)
class Flags:
    ignore_case: bool = False
    dot_skips_newline: bool = False
    anchors_at_lines: bool = False
    expanded: bool = False
    literal: bool = False

    def with_option(self, letter: str) -> "Flags":
        match letter:
            case "c" | "i":
                return replace(self, ignore_case=letter == "i")
            case "t" | "x":
                return replace(self, expanded=letter == "x")
            case "m" | "n" | "p" | "s" | "w":
                skips, anchors = letter in "mnp", letter in "mnw"
                return replace(self, dot_skips_newline=skips, anchors_at_lines=anchors)
            case "q":
                return replace(self, literal=True)
            case "b" | "e":
                raise unsupported(f'the regular expression option "{letter}"')
            case _:
                raise invalid_pattern("invalid embedded option")


def invalid_pattern(cause: str) -> SqlError:
    return SqlError(SqlState.INVALID_REGULAR_EXPRESSION, f"invalid regular expression: {cause}")


def translate(pattern: str, flags: Flags) -> str:
    if pattern.startswith("***=") and not flags.literal:
        pattern, flags = pattern[4:], flags.with_option("q")
    if not flags.literal:
        pattern = pattern.removeprefix("***:")
        if options := re.match(r"\(\?([A-Za-z]+)\)", pattern):
            pattern = pattern[options.end() :]
            for letter in options[1]:
                flags = flags.with_option(letter)
    body = "".join(map(_literal, pattern)) if flags.literal else _Translator(pattern, flags).whole()
    return f"(?s{'i' if flags.ignore_case else ''}-f:{body})"


def _literal(character: str) -> str:
    return character if character.isalnum() else f"\\U{ord(character):08x}"


class _Translator:
    def __init__(self, pattern: str, flags: Flags) -> None:
        self.rest = pattern
        self.flags = flags
        self.groups = 0
        self.closed_groups: set[int] = set()
        self.in_lookaround = False

    def whole(self) -> str:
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

    def _alternatives(self) -> str:
        pieces: list[str] = []
        self._skip_comments()
        while self.rest and not self.rest.startswith(")"):
            pieces.append("|" if self._take(r"\|") else self._constraint() or self._repetition())
            self._skip_comments()
        return "".join(pieces)

    def _constraint(self) -> str | None:
        if found := self._take("|".join(map(re.escape, _CONSTRAINTS))):
            return _CONSTRAINTS[found[0]]
        if self._take(r"\^"):
            return r"(?<![^\n])" if self.flags.anchors_at_lines else r"\A"
        if self._take(r"\$"):
            return r"(?![^\n])" if self.flags.anchors_at_lines else r"\Z"
        if found := self._take(r"\(\?<?[=!]"):
            outer, self.in_lookaround = self.in_lookaround, True
            body = self._group(found[0])
            self.in_lookaround = outer
            return body
        return None

    def _repetition(self) -> str:
        atom = self._atom()
        self._skip_comments()
        if found := self._take(r"[*+?]\??"):
            return atom + found[0]
        if not re.match(r"\{[0-9]", self.rest):
            return atom
        bounds = self._take(r"\{(\d{1,9})(?:,(\d{0,9}))?\}\??")
        if bounds is None and "}" not in self.rest:
            raise invalid_pattern("braces {} not balanced")
        if bounds is None or not int(bounds[1]) <= int(bounds[2] or _MOST_REPEATS) <= _MOST_REPEATS:
            raise invalid_pattern("invalid repetition count(s)")
        return atom + bounds[0]

    def _atom(self) -> str:
        if self._take(r"[*+?]|\{\d"):
            raise invalid_pattern("quantifier operand invalid")
        if self._take(r"\(\?:") or (self.in_lookaround and self._take(r"\(")):
            return self._group("(?:")
        if self._take(r"\("):
            number = self.groups = self.groups + 1
            body = self._group("(")
            self.closed_groups.add(number)
            return body
        if self._take(r"\["):
            return self._bracket()
        if self._take(r"\."):
            return r"[^\n]" if self.flags.dot_skips_newline else "."
        return self._back_reference() or self._shorthand() or _literal(self._character())

    def _group(self, opening: str) -> str:
        body = self._alternatives()
        if not self._take(r"\)"):
            raise invalid_pattern("parentheses () not balanced")
        return f"{opening}{body})"

    def _back_reference(self) -> str | None:
        """Several digits are an octal code instead, unless there are that many groups."""
        found = re.match(r"\\([1-9][0-9]{0,8})", self.rest)
        if found is None or int(found[1]) > max(self.groups, 9):
            return None
        if self.in_lookaround or int(found[1]) not in self.closed_groups:
            raise invalid_pattern("invalid backreference number")
        self.rest = self.rest[found.end() :]
        return f"(?:\\g<{found[1]}>)"

    def _shorthand(self) -> str | None:
        found = self._take(r"\\([dDsSwW])")
        return found and _SHORTHANDS[found[1]]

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
            if self._take(r"-(?!\])"):
                last = "" if self._named_class() or self._shorthand() else self._endpoint()
            if last < first:
                raise invalid_pattern("invalid character range")
            member = f"{_literal(first)}-{_literal(last)}"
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
        return _ALPHA if is_cased and self.flags.ignore_case else _CLASSES[found[1]]

    def _endpoint(self) -> str:
        if found := self._take(r"\[([.=])(.+?)\1\]"):
            if len(found[2]) > 1:
                raise unsupported("a named collating element in a regular expression")
            return found[2]
        if not self.rest or self._take(r"\[[.=:]"):
            raise invalid_pattern("brackets [] not balanced")
        return self._character()
