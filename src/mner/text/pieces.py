"""Words to the text encoder's pieces."""

import re
import unicodedata
from functools import lru_cache

from tokenizers import Tokenizer

_MAX_WORD_CHARACTERS = 200
_MAX_WORD_PIECES = 32
_SPACE_PIECES = ("▁", "Ġ")
_URL = re.compile(r"https?://|www\.", re.IGNORECASE)


class Piecer:
    """Encodes each word by itself, so a word's pieces never depend on the spacing around it."""

    def __init__(self, tokenizer: Tokenizer, max_pieces: int, shorten_urls: bool, context_room: int = 0) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "<pad>" in a post is text
        self.tokenizer = tokenizer
        self._shorten_urls = shorten_urls
        probe = tokenizer.encode("a")
        inner = [index for index, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self.opening: list[int] = probe.ids[: inner[0]]
        self.closing: list[int] = probe.ids[inner[-1] + 1 :]
        self.room = max_pieces - len(self.opening) - len(self.closing)
        self.context_room = context_room
        self._stand_in = self._encode("_") or (probe.ids[inner[0]],)
        self.pieces = lru_cache(maxsize=1 << 16)(self._pieces)

    def context(self, text: str | None) -> list[int]:
        """What follows a window's closing piece: the start of the post's context, closed in its turn."""
        words = (text or "")[: self.context_room * _MAX_WORD_CHARACTERS].split()[: self.context_room]
        pieces = [piece for word in words for piece in self.pieces(word)][: self.context_room - len(self.closing)]
        return pieces and pieces + self.closing

    def _pieces(self, word: str) -> tuple[int, ...]:
        """At least one piece, and few enough to leave room for the words around."""
        if self._shorten_urls and _URL.match(word):
            word = "http"
        pieces = self._encode(word[:_MAX_WORD_CHARACTERS]) or self._stand_in
        return pieces[: min(_MAX_WORD_PIECES, self.room // 2)]

    def _encode(self, word: str) -> tuple[int, ...]:
        # Half an emoji, as left by a post cut short, is not UTF-8 and would stop the tokenizer.
        word = unicodedata.normalize("NFC", word).encode(errors="replace").decode()
        encoding = self.tokenizer.encode(f" {word}", add_special_tokens=False)
        # A word is read at its first piece, so that piece must not be a bare space.
        skip = len(encoding.ids) > 1 and encoding.tokens[0] in _SPACE_PIECES
        return tuple(encoding.ids[skip:])
