"""Raw text to words, by a rule that is fitted to the training data and travels with the model."""

from collections.abc import Sequence
from functools import cache

import regex

from mner.config import Section
from mner.post import Post, Span
from mner.tags import cut_words

# Scripts written without spaces: each of their characters is a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}\u00ad\u200c\u200d]*+"
_BLANK = r"\s\p{Cc}\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_URL = rf"(?i:https?://|www\.)[!-~…\p{{L}}\p{{N}}--{_UNSPACED}--[<>\x22]]*[\w/=#…--{_UNSPACED}]"
_GRAPHEME = rf"(?![{_BLANK}])\X"

# What a word looks like when a data set keeps that kind of word whole.
_KEPT_WHOLE = {
    "keep_signs": regex.compile(r"[@#]\w+"),
    "keep_hyphens": regex.compile(r"\w+(?:-\w+)+"),
    "keep_apostrophes": regex.compile(r"\w+['’]\w+"),
    "keep_units": regex.compile(r"\d+\p{L}+"),
}


class SplitRule(Section):
    """The defaults split finely, since an entity can only start and end between words."""

    characters: bool = False
    keep_signs: bool = False  # @user, #tag
    keep_hyphens: bool = False  # alley-oop
    keep_apostrophes: bool = False  # Owen's
    keep_units: bool = True  # 125K, 1st

    def split(self, text: str) -> list[Span]:
        return [match.span() for match in _pattern(self).finditer(text)]

    def words(self, post: Post) -> list[Span]:
        """The post's own words if it came split."""
        return self.split(post.text) if post.words is None else post.words


@cache
def _pattern(rule: SplitRule) -> regex.Pattern[str]:
    if rule.characters:
        return regex.compile(_GRAPHEME, regex.V1)
    joiners = "_" + (r"\-" if rule.keep_hyphens else "") + ("'’" if rule.keep_apostrophes else "")
    word = rf"{_RUN}(?:[{joiners}]{_RUN})*+"
    choices = [_URL, rf"[@#]_*{_RUN}(?:_+{_RUN})*+_*" if rule.keep_signs else "", "" if rule.keep_units else r"\d++"]
    return regex.compile("|".join([*filter(None, choices), word, _GRAPHEME]), regex.V1)


def fit_rule(posts: Sequence[Post]) -> SplitRule:
    """The rule that splits raw text most like these posts."""
    split = [[post.text[start:end] for start, end in post.words] for post in posts if post.words]
    if not split:
        return SplitRule(characters=_mostly_cuts_words(posts))
    words = [word for post_words in split for word in post_words]
    if sum(len(word) == 1 for word in words) > 0.995 * len(words):
        return SplitRule(characters=True)
    counts = {name: sum(map(bool, map(pattern.fullmatch, words))) for name, pattern in _KEPT_WHOLE.items()}
    return SplitRule(**{name: count > 0.01 * len(split) for name, count in counts.items()})


def _mostly_cuts_words(posts: Sequence[Post]) -> bool:
    """Whether entities end inside words so often (as before Korean particles) that words are too coarse."""
    cuts = total = 0
    for post in posts:
        words = SplitRule().split(post.text)
        cuts += len(cut_words(words, post.entities or [])) - len(words)
        total += len(post.entities or [])
    return cuts > max(10, 0.1 * total)
