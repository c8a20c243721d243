"""Token-and-tag records: words with a tag each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from mner.errors import InputError
from mner.post import BadRow, Entity, Post, Span
from mner.tags import cut_words, entities_from_tags, tags_from_entities
from mner.text.words import SplitRule

TAG = re.compile(r"[Oo]|[BIESLUMbies][-_]\S.*")

_IOB1_LOOKAHEAD = 500


def join_tokens(tokens: Sequence[str]) -> tuple[str, list[Span]]:
    starts = accumulate((len(token) + 1 for token in tokens), initial=0)
    return " ".join(tokens), [(start, start + len(token)) for start, token in zip(starts, tokens, strict=False)]


def find_tokens(text: str, tokens: Sequence[str]) -> list[Span] | None:
    """Where each token is, if the tokens are the whole text but for spaces."""
    words, at = [], 0
    for token in tokens:
        start = text.find(token, at)
        if start < 0 or text[at:start].strip():
            return None
        words.append((start, at := start + len(token)))
    return None if text[at:].strip() else words


def read_tags(text: str, words: Sequence[Span], tags: Sequence[Any], tag_names: Sequence[str]) -> list[Entity]:
    if len(tags) != len(words):
        raise InputError(f"{len(words)} tokens but {len(tags)} tags. Give each token one tag.")
    return entities_from_tags(text, words, [_tag_name(tag, tag_names) for tag in tags])


def _tag_name(tag: Any, tag_names: Sequence[str]) -> str:
    name = str(tag).strip()
    if name.isdecimal() and len(name) < 9 and int(name) < len(tag_names):
        return tag_names[int(name)]
    if name.isdecimal():
        raise InputError(f"tag {name} is a number with no name. Pass --tag-names O,B-PER,I-PER,... in their order.")
    if not isinstance(tag, str) or name in ("", "B-", "I-"):
        raise InputError(f"{tag!r} is not a tag. Use O, or a tag such as B-PER.")
    return name


def settle_iob1(rows: Iterable[Post | BadRow]) -> Iterator[Post | BadRow]:
    """Under IOB1 and IO tagging, `I-` is how an entity opens, and no entity is an orphan.

    A source is BIO from the first entity that opens with `B-` though it need not. Until one does, posts are held
    back, a few hundred at most.
    """
    rows = iter(rows)
    held: list[Post | BadRow] = []
    for row in rows:
        if isinstance(row, Post) and _shows_bio(row):
            yield from (*held, row)
            yield from rows
            return
        if held or (isinstance(row, Post) and row.entities):
            held.append(row)
        else:
            yield row
        if len(held) >= _IOB1_LOOKAHEAD:
            break
    for part in (held, rows):
        for row in part:
            if isinstance(row, Post) and row.entities:
                row = replace(row, entities=[replace(entity, orphan=False) for entity in row.entities])
            yield row


def _shows_bio(post: Post) -> bool:
    before = None
    for entity in post.entities or []:
        needs_b = before and before.label == entity.label and not post.text[before.end : entity.start].strip()
        if not entity.orphan and not needs_b:
            return True
        before = entity
    return False


def words_and_tags(post: Post) -> tuple[list[Span], list[str]]:
    """The post as BIO tags. Words are cut at entities' edges, so that none moves."""
    words = cut_words(SplitRule().words(post), post.entities or [])
    tags, left_out = tags_from_entities(words, post.entities or [], mark_orphans=True)
    if left_out:
        raise InputError(
            f'{post.where}: "{left_out[0].text}" overlaps another entity or has no word, which tags cannot hold. '
            "Remove it, or write .jsonl instead."
        )
    return words, tags


def token_record(post: Post) -> dict[str, Any]:
    words, tags = words_and_tags(post)
    record = replace(post, words=words, entities=None).to_dict()
    record["tokens"] = [post.text[start:end] for start, end in words]
    return record if post.entities is None else record | {"ner_tags": tags}
