"""LIKE and ILIKE."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from ....native.characters import character_size, recased
from ....native.code import Block, Code
from ....native.registers import Flag, Int
from ....native.routines import routine
from ....native.strings import Text
from ...compiled.site import Site, constant_text
from ...datum import Datum
from ...environment import STANDARD, Environment
from ...errors import SqlError, SqlState
from ...letter_case import ascii_lower, lower_of
from ...locales import Alphabet
from ...types import BOOL, BPCHAR, BYTEA, NAME, TEXT, Type
from ..declare import CallSite, function, operator

# These two are the only letters that `str.lower` maps by context or to two characters.
_SIMPLE_LOWER = str.maketrans("İΣ", "iσ")  # noqa: RUF001
_STEPS_AT_ONCE = 10_000_000
_MOST_SEARCHES = 8
"""A constant pattern with more runs than this is not written out as code."""
_DANGLING_ESCAPE = -1


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], bool]:
    pieces: list[str] = re.findall(r"\\.|.", pattern, re.DOTALL)
    if pieces[-1:] != ["\\"]:
        compiled = _compile(pieces)
        return lambda text: compiled.fullmatch(text) is not None
    # A dangling escape is an error only for a text that gets as far as it.
    reaches_escape = _compile([*pieces[:-1], "_", "%"])

    def refuse(text: str) -> bool:
        if reaches_escape.fullmatch(text):
            message = "LIKE pattern must not end with escape character"
            raise SqlError(SqlState.INVALID_ESCAPE_SEQUENCE, message)
        return False

    return refuse


def _runs(pieces: list[str]) -> list[list[str]]:
    """What stands between the `%`: a regular expression for each character."""
    runs: list[list[str]] = [[]]
    for piece in pieces:
        if piece == "%":
            runs.append([])
        else:
            runs[-1].append("." if piece == "_" else re.escape(piece[-1]))
    return runs


def _compile(pieces: list[str]) -> re.Pattern[str]:
    """The first place for a run between two `%` is as good as any, so nothing backtracks."""
    runs = ["".join(each) for each in _runs(pieces)]
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    return re.compile(runs[0] + middle + (f".*{runs[-1]}" if len(runs) > 1 else ""), re.DOTALL)


def like(text: str, pattern: str, environment: Environment = STANDARD) -> bool:
    if len(text) * len(pattern) > _STEPS_AT_ONCE and not pattern.endswith("\\"):
        return _like_patiently(text, pattern, environment)
    return _matcher(pattern)(text)


def _like_patiently(text: str, pattern: str, environment: Environment) -> bool:
    """Seeks each run in one stretch of the text after another, as `re` cannot be interrupted."""
    first, *others = _runs(re.findall(r"\\.|.", pattern, re.DOTALL))
    if not (others and re.match("".join(first), text, re.DOTALL)):
        return bool(re.fullmatch("".join(first), text, re.DOTALL))
    at, end = len(first), len(text) - len(others[-1])
    for run in filter(None, others[:-1]):
        sought, step = re.compile("".join(run), re.DOTALL), _STEPS_AT_ONCE // len(run) + 1
        while not (found := sought.search(text, at, min(at + step + len(run), end))):
            environment.check_cancelled()
            if (at := at + step) >= end:
                return False
        at = found.end()
    return at <= end and bool(re.fullmatch("".join(others[-1]), text[end:], re.DOTALL))


def ilike(text: str, pattern: str, environment: Environment = STANDARD) -> bool:
    text, pattern = (each.translate(_SIMPLE_LOWER).lower() for each in (text, pattern))
    return like(text, pattern, environment)


def _ascii_ilike(text: str, pattern: str, environment: Environment) -> bool:
    return like(ascii_lower(text), ascii_lower(pattern), environment)


def bytes_like(data: bytes, pattern: bytes, environment: Environment) -> bool:
    return like(data.decode("latin-1"), pattern.decode("latin-1"), environment)


def _like(
    name: str, site: Site, text: Text, pattern: Text, *, alphabet: Alphabet = Alphabet.SIMPLE
) -> Flag:
    known = site.known(1)
    if name.endswith("*"):
        lower = ascii_lower if alphabet is Alphabet.ASCII else lower_of
        text = recased(text, lower)
        if isinstance(known, str):
            known = "".join(map(lower, known))
            pattern = constant_text(site, known.encode())
        else:
            pattern = recased(pattern, lower)
    found = matches(site, text, pattern, known)
    return ~found if name.startswith("!") else found


def matches(site: Site, text: Text, pattern: Text, known: Datum) -> Flag:
    """`known` is the pattern, if that is the same for all rows."""
    if isinstance(known, str) and (runs := _literal_runs(known)):
        return _has_runs(text, [constant_text(site, it.encode()) if it else None for it in runs])
    is_binary = site.code.flag(site.types[0].is_a(BYTEA))
    outcome = _match(text.address, text.length, pattern.address, pattern.length, is_binary)
    site.fail_if(outcome == _DANGLING_ESCAPE)
    return outcome == 1


def _literal_runs(pattern: str) -> list[str] | None:
    """What stands between the `%`, if there is a `%` and the rest is plain text."""
    runs = [""]
    for piece in re.findall(r"\\.|%+|.", pattern, re.DOTALL):
        if piece in ("_", "\\"):
            return None
        if piece[0] == "%":
            runs.append("")
        else:
            runs[-1] += piece[-1]
    return runs if 1 < len(runs) <= _MOST_SEARCHES else None


def _has_runs(text: Text, runs: list[Text | None]) -> Flag:
    """The first run starts the text, the last ends it, and the others lie between, in order."""
    code, (prefix, *middle, suffix) = text.code, runs
    found = code.variable(code.flag(False))
    with code.block() as search:
        if prefix:
            search.leave(~text.starts_with(prefix))
            text = text.slice(prefix.length)
        if suffix:
            search.leave(~text.ends_with(suffix))
            text = text.slice(0, text.length - suffix.length)
        for run in filter(None, middle):
            at = text.find(run)
            search.leave(at < 0)
            text = text.slice(at + run.length)
        found.value = code.flag(True)
    return found.value


@routine
def _match(code: Code, text: Int, length: Int, pattern: Int, size: Int, is_binary: Flag) -> Int:
    """1 or 0. After a mismatch the last `%` takes one more character: no earlier one needs to."""
    text_end, pattern_end = text + length, pattern + size
    at, step = code.variable(text), code.variable(pattern)
    retry_at, retry_step = code.variable(0), code.variable(0)

    def after(address: Int) -> Int:
        return address + is_binary.pick(1, character_size(address.load(1)))

    def seek(loop: Block) -> None:
        """Go on after the next place that has the plain text which follows the `%`."""
        rest = Text(retry_step.value, pattern_end - retry_step.value)
        plain = rest.search(
            lambda it: it.equal(ord("%")) | it.equal(ord("_")) | it.equal(ord("\\"))
        )
        skipped = Text(retry_at.value, text_end - retry_at.value).find(rest.slice(0, plain))
        loop.leave(skipped < 0)
        retry_at.value += skipped
        at.value, step.value = retry_at.value + plain, retry_step.value + plain
        loop.again()

    with code.loop() as loop:
        with code.when(step.value < pattern_end):
            piece = step.value.load(1)
            step.value += 1
            with code.when(piece == ord("%")):
                with code.when(step.value == pattern_end):
                    code.give(code.int(1))
                retry_at.value, retry_step.value = at.value, step.value
                seek(loop)
            loop.leave(at.value == text_end)
            with code.when(piece == ord("_")):
                at.value = after(at.value)
                loop.again()
            with code.when(piece == ord("\\")):
                with code.when(step.value == pattern_end):
                    code.give(code.int(_DANGLING_ESCAPE))
                step.value += 1
            with code.when((step.value - 1).load(1) == at.value.load(1)):
                at.value += 1
                loop.again()
        with code.when(at.value == text_end):
            code.give(code.int(1))
        loop.leave(retry_step.value == 0)
        code.poll((at.value - retry_at.value) >> 2)
        retry_at.value = after(retry_at.value)
        seek(loop)
    return code.int(0)


def _declare(name: str, subject: Type, test: Callable[..., bool]) -> None:
    wanted = not name.startswith("!")

    def definition(site: CallSite, text: str | bytes, pattern: str | bytes) -> bool:
        holds: Callable[..., bool] = _ascii_ilike if site.alphabet is Alphabet.ASCII else test
        return holds(text, pattern, site.environment) == wanted

    parameters = (subject, BYTEA if subject is BYTEA else TEXT)
    operator(name, parameters, BOOL, contextual=True, compiled=partial(_like, name))(definition)


for _sign in ("", "!"):
    for _subject in (TEXT, BPCHAR, NAME):
        _declare(f"{_sign}~~", _subject, like)
        _declare(f"{_sign}~~*", _subject, ilike)
    _declare(f"{_sign}~~", BYTEA, bytes_like)


@function("like_escape", (TEXT, TEXT), TEXT)
def like_escape(pattern: str, escape: str) -> str:
    """The same pattern, with the backslash as its escape character."""
    if len(escape) > 1:
        hint = "Escape string must be empty or one character."
        raise SqlError(SqlState.INVALID_ESCAPE_SEQUENCE, "invalid escape string", hint=hint)
    if not escape:
        return pattern.replace("\\", "\\\\")
    escaped_or_backslash = re.compile(rf"{re.escape(escape)}(.?)|(\\)", re.DOTALL)
    return escaped_or_backslash.sub(r"\\\1\2", pattern)


@function("like_escape", (BYTEA, BYTEA), BYTEA)
def bytes_like_escape(pattern: bytes, escape: bytes) -> bytes:
    return like_escape(pattern.decode("latin-1"), escape.decode("latin-1")).encode("latin-1")
