"""The text index: FTS5, fed so that it finds identifiers whole and by their parts, and words in unspaced scripts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from engram.core import labels, regexes
from engram.core.progress import batched
from engram.core.store import Database, Store, column, listed, meta, scalar, set_meta

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

PLACES = 2**16  # More than a chunk has terms.
# Raise it whenever `searchable` changes: a contentless index can only remove exactly the words that it was given.
VERSION = 4
_TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
_JOINT = regexes.lazy(r"[A-Z_](?<=[a-z0-9].)|[A-Z](?<=[A-Z].)(?=[a-z]{2})|_(?<=[A-Z].)")
# Of `getUser_2(x)` this makes `aaaAaaa_a a `.
_SHAPES = re.sub(rb"[A-Z]", b"A", re.sub(rb"[a-z0-9]", b"a", re.sub(rb"\W", b" ", bytes(range(256)))))
# In UTF-8, all but the first bytes of characters beyond ASCII. 0xE2 leads arrows, dashes, quotes and boxes.
_NO_LETTER_BEGINS = bytes([*range(0xC0), 0xE2])
_EVERY_THREE_DIGITS = regexes.lazy(r"\B(?=(?:\d{3})+$)")
_PART = regexes.lazy(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul. Slow to compile, so that is left to the first use.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff]+"
)
_HAN = "[\u3400-\u9fff\U00020000-\U0003ffff]"
# Latin and Greek letters that may bear a mark, and the Russian one whose dots are optional.
_MARKED = "[\u00c0-\u024f\u0386-\u03ce\u0401\u0451\u1e00-\u1fff]"
# The marks in these names are their letters. Each pattern begins with its mark, which is quick to look for.
_PLUS_PLUS = regexes.lazy(r"\+\+(?<=\b[Cc]..)", re.ASCII)
_SHARP = regexes.lazy(r"#(?<=(?<![\w./])[CFcf].)(?![A-Za-z])", re.ASCII)
_DOT_NET = regexes.lazy(
    r"\.N(?:ET|et)\b|\.net\b(?:(?<![\w.)\]]....)|(?<=\b(?i:asp|ado)....)|(?<=\b(?i:vb)....))", re.ASCII
)
# Unicode doesn't take these apart.
_PLAIN_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ł": "l", "ø": "o", "đ": "d", "ı": "i"}
SHORTEST = 3  # Letters.
_LONGEST_ENDING = 6  # That the stemmer takes off, less one: "organizatio" has passed the stem "organ".
_CHUNKS_READ = 200
_CHUNKS_A_RUN = 500  # To prepare many and then index them is quicker than by turns.
STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any are aren as at be because been before being between both but by
    can could couldn d did didn do does doesn doing don done down during each either else ever for from had hadn has
    hasn have haven having he her here hers herself him himself his how i if in into is isn it its itself just ll m
    many may me might mine more most much must my myself no nor not of off on once only onto or other our ours out
    over own please re s same shall she should shouldn so some such t than that the their theirs them themselves then
    there these they this those though through to too under until up upon us ve very was wasn we were weren what
    whatever when where whether which while who whom whose why will with within without would wouldn yet you your
    yours
    """.split()
)


def searchable(text: str) -> str:
    """The text, and the other spellings under which it should be found."""
    text = _spelled_out(text)
    data = text.encode()
    if not text.isascii() and data.translate(None, _NO_LETTER_BEGINS):
        text = spaced(unaccented(text))
        data = text.encode()
    return " ".join([text, *filter(None, map(_other_spellings, found))]) if (found := _compounds(data)) else text


def _compounds(data: bytes) -> list[bytes]:
    """The words that may have parts. Methods of bytes are several times quicker than a pattern, and this sees all."""
    shapes = data.translate(_SHAPES).replace(b"aA", b"__").replace(b"AAa", b"___") + b" "
    found, end = {}, 0
    while (joint := shapes.find(b"_", end)) >= 0:
        end = shapes.find(b" ", joint)
        found[data[shapes.rfind(b" ", 0, joint) + 1 : end]] = True
    return sorted(found, key=bytes.islower) if found else []


def _spelled_out(text: str) -> str:
    """C++, C#, F# and .NET as Cpp, Csharp, Fsharp and dotnet."""
    if "+" in text:
        text = _PLUS_PLUS.sub("pp ", text)
    if "#" in text:
        text = _SHARP.sub("sharp ", text)
    return _DOT_NET.sub(" dotnet", text)


def unaccented(text: str) -> str:
    """FTS5 by itself drops only the common accents of Latin letters."""
    if text.isascii():
        return text
    return re.sub(_MARKED, lambda letter: _plain_letter(letter[0]), unicodedata.normalize("NFKC", text))


@cache
def _plain_letter(letter: str) -> str:
    base = unicodedata.normalize("NFD", letter)[0]
    plain = _PLAIN_LETTERS.get(base.lower(), base)
    return plain.upper() if base.isupper() else plain


def spaced(text: str) -> str:
    """With something like words in the scripts that are written without spaces."""
    return text if text.isascii() else re.sub(_UNSPACED, _pairs, text)


@lru_cache(maxsize=2**15)
def _other_spellings(word: bytes) -> str:
    """FTS5 keeps `getUser` whole and splits `get_user`. Add what it leaves out, so that each finds the other."""
    pieces = [piece for piece in word.decode().split("_") if piece]
    whole = ["".join(pieces)] if len(pieces) > 1 else []
    return " ".join(whole + [part for piece in pieces if _JOINT.search(piece) for part in _PART.findall(piece)])


def _pairs(run: re.Match[str]) -> str:
    """Overlapping pairs stand in for words. A Han character can be a word by itself."""
    text = run[0]
    if len(text) == 1:
        return f" {text} "
    return f" {' '.join([*(text[at : at + 2] for at in range(len(text) - 1)), *re.findall(_HAN, text)])} "


def add(db: Database, chunks: Iterable[tuple[int, str]]) -> None:
    for some in batched(chunks, _CHUNKS_A_RUN):
        rows = [(id_, searchable(text)) for id_, text in some]
        db.executemany("INSERT INTO chunk_words (rowid, words) VALUES (?, ?)", rows)


def remove(db: Database, chunks: Iterable[tuple[int, str]]) -> None:
    rows = ((id_, searchable(text)) for id_, text in chunks)
    db.executemany("INSERT INTO chunk_words (chunk_words, rowid, words) VALUES ('delete', ?, ?)", rows)


def upgrade(store: Store) -> None:
    """Rebuild an index that another version fed. This must come before any write."""
    with store.read() as db:
        version = meta(db, "keywords_version")
    if version != VERSION:
        with store.write() as db:
            rebuild(db)


def check(db: Database) -> None:
    """Raise `sqlite3.DatabaseError` if the index is damaged."""
    db.execute("INSERT INTO chunk_words (chunk_words) VALUES ('integrity-check')")


def rebuild(db: Database) -> None:
    db.execute("INSERT INTO chunk_words (chunk_words) VALUES ('delete-all')")
    add(db, db.execute("SELECT id, text FROM chunks WHERE text != ''"))
    set_meta(db, "keywords_version", VERSION)


def terms(db: Database, words: Sequence[str]) -> list[list[str]]:
    """For each word, the terms under which the index holds it. Nothing is ever parsed as FTS5's query language."""
    options = f"""content = '', columnsize = 0, tokenize = "{_TOKENIZER}" """
    db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.asked USING fts5 (words, {options})")
    db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.asked_terms USING fts5vocab (temp, asked, instance)")
    db.executemany("INSERT INTO temp.asked (rowid, words) VALUES (?, ?)", enumerate(map(searchable, words)))
    found: list[list[str]] = [[] for _ in words]
    for word, term in db.execute("SELECT doc, term FROM temp.asked_terms WHERE term NOT NULL ORDER BY doc, offset"):
        found[word].append(term)
    db.execute("INSERT INTO temp.asked (asked) VALUES ('delete-all')")
    return found


def occurrences(db: Database, term: str) -> "NDArray[np.int64]":
    """Ascending, each as `chunk id * PLACES + place in the chunk`."""
    import numpy as np

    sql = f"SELECT group_concat(doc * {PLACES} + offset) FROM word_occurrences WHERE term = ?"
    return np.fromstring(scalar(db, sql, term) or "", np.int64, sep=",")


def chunks_holding(db: Database, term: str) -> list[int]:
    """Of a path, or a number such as 3.11 or 185,000, the index knows only the parts."""
    found: set[int] = set()
    for spelling in {term, _EVERY_THREE_DIGITS.sub(",", term) if term.isdigit() else term}:
        parts = [spelling] if spelling.isalnum() else terms(db, [spelling])[0] or [spelling]
        found |= set.intersection(*(set((occurrences(db, it) // PLACES).tolist()) for it in parts))
    return list(found)


def holders(db: Database, term: str) -> int:
    """How many chunks hold the term. Counting is several times quicker than listing."""
    db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab (main, chunk_words, row)")
    return int(scalar(db, "SELECT doc FROM temp.terms WHERE term = ?", term) or 0)


def completion(db: Database, begun: str, scopes: Sequence[str]) -> str | None:
    """The commonest word that begins so in the scopes' latest chunks, unless the index finds it as it is."""
    numbers = [number for name, number in labels.numbers(db, "scope").items() if name in scopes]

    def texts(match: str) -> list[str]:
        sql = """SELECT text FROM chunk_words CROSS JOIN chunks ON id = chunk_words.rowid WHERE chunk_words MATCH ?
            AND scope IN (SELECT value FROM json_each(?)) AND NOT hidden ORDER BY chunk_words.rowid DESC LIMIT ?"""
        return column(db, sql, match, listed(numbers), _CHUNKS_READ)

    plain = unaccented(begun).lower()
    joined = "".join(filter(str.isalnum, plain))  # So it holds nothing of FTS5's query language.
    if len(joined) < SHORTEST or texts(f'"{joined}"'):
        return None
    stems = (f'"{joined[:-cut]}"' for cut in range(1, min(_LONGEST_ENDING, len(joined) - SHORTEST) + 1))
    word = re.compile(rf"(?<![^\W_]){re.escape(plain)}\w+", re.I)
    for match in f'"{joined}"*', *stems:
        if found := Counter(it.lower() for text in texts(match) for it in word.findall(searchable(text))):
            return str(found.most_common(1)[0][0])
    return None
