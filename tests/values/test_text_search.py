"""Cutting a text into lexemes."""

import random

from howdah.values.text_search.tokens import tokens
from howdah.values.text_search.words import ENGLISH, lexeme_of, lexemes

PIECES = [
    *"      ~./-+@&;:_,1é\n\u0301",
    "..",
    "e5",
    "the",
    "foxes",
    "ab.org",
    "http://",
    "<b ",
    ">",
]


def test_words_that_are_remembered_give_what_the_whole_text_gives():
    chance = random.Random(1)
    for _ in range(3000):
        text = "".join(chance.choices(PIECES, k=12))
        whole = (lexeme_of(ENGLISH, each) for each in tokens(text))
        assert lexemes(ENGLISH, text) == [each for each in whole if each is not None], text
