"""What a request's own words say of paths: the files that it names, their tests, and the words that they share."""

import math
import re
from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engram.core.index.keywords import STOP_WORDS
from engram.episodic.work.purposes import parts

_TOKEN = re.compile(r"[\w./-]+")
_FILE_NAME = re.compile(r"[\w.-]*\w\.[a-zA-Z]\w{0,6}")
_TEST_WORDS = frozenset(("test", "spec", "e2e"))
_COMMON_SHARE, _FEW = 0.4, 4


class _Path(NamedTuple):
    text: str
    words: frozenset[str]
    subject: tuple[str, ...]  # The words of its name, which `export.py` and `test_export.py` share.


class Names:
    """Lists and arrays have an entry for each path."""

    def __init__(self, request: str, paths: list[str]) -> None:
        self._paths = [_split(it) for it in paths]
        words = [it for it in parts(request) if it not in STOP_WORDS]
        self._counts = Counter(map(_stem, words))
        self._holders = Counter(word for it in self._paths for word in it.words)
        self._rarity = {word: math.log1p(len(paths) / count) for word, count in self._holders.items()}

        mentions: dict[str, list[str]] = {}
        for token in dict.fromkeys(
            it.rstrip(".").removeprefix("./") for it in _TOKEN.findall(request.replace("\\", "/"))
        ):
            mentions.setdefault(_name(token), []).append(f"/{token}")
        self.named = np.array([_is_among(f"/{it}", mentions.get(_name(it), [])) for it in paths], bool)
        subjects = {_split(name).subject: name for name in mentions if _FILE_NAME.fullmatch(name)}
        self.namesakes = [subjects.get(it.subject) if it.subject else None for it in self._paths]
        self._leave_to_twins(mentions)
        self.tests_a_named_file = [
            bool(name and it.words & _TEST_WORDS) for it, name in zip(self._paths, self.namesakes, strict=True)
        ]

    def _leave_to_twins(self, mentions: dict[str, list[str]]) -> None:
        """Where another file has the name of the one that is meant, the namesakes nearer to it are its own."""
        by_name = defaultdict(list)
        for file, name in enumerate(self.namesakes):
            if name:
                by_name[name].append(file)
        for name, alike in by_name.items():
            twins = [self._paths[it] for it in alike if not self.named[it] and _name(self._paths[it].text) == name]
            meant = [_split(it) for it in mentions[name]]
            for file in alike if twins else ():
                words = self._paths[file].words
                nearness = max(len(words & it.words) for it in meant)
                if any(len(words & it.words) > nearness for it in twins):
                    self.namesakes[file] = None

    def in_path(self) -> NDArray[np.float64]:
        """The rarity of the request's words that the path holds, for its length."""
        shared = [sum(self._rarity[word] for word in it.words if word in self._counts) for it in self._paths]
        return np.divide(shared, np.sqrt([len(it.words) or 1 for it in self._paths]), dtype=np.float64)

    def in_name(self) -> NDArray[np.float64]:
        """From 0 to 1: how much of the file's name the request holds, and how often."""
        most = math.log1p(max(self._counts.values(), default=1))
        said = {word: rarity * math.log1p(self._counts[word]) / most for word, rarity in self._rarity.items()}
        subjects = [it.subject for it in self._paths]
        return np.array(
            [sum(map(said.__getitem__, it)) / (sum(map(self._rarity.__getitem__, it)) or 1) for it in subjects]
        )

    def shared_words(self, file: int) -> list[str]:
        """Those that set the path apart, as it spells them, the rarest first."""
        path = self._paths[file]
        spellings = {_stem(it): it for it in parts(path.text)}
        shared = sorted(path.words & self._counts.keys(), key=lambda it: (-self._rarity[it], it))
        return [spellings[it] for it in shared if not is_common(self._holders[it], len(self._paths))]


def is_common(holders: int, among: int) -> bool:
    """A word that so many paths or conversations hold, such as "src" or "fix", explains nothing."""
    return holders > max(_FEW, _COMMON_SHARE * among)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _is_among(path: str, mentions: list[str]) -> bool:
    return any(path.endswith(it) or it.endswith(path) for it in mentions)


@lru_cache(maxsize=2**15)
def _split(path: str) -> _Path:
    folder, _, name = path.rpartition("/")
    in_folder, in_name = (
        [_stem(it) for it in parts(text) if it not in STOP_WORDS]
        for text in (folder, name.lstrip(".").rsplit(".", 1)[0])
    )
    return _Path(path, frozenset(in_folder + in_name), tuple(it for it in in_name if it not in _TEST_WORDS))


def _stem(word: str) -> str:
    """Crude, but it does as well here as the text index's stemmer, at a fraction of the cost."""
    return word.removesuffix("s")[:6]
