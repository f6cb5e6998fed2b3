"""English stems, by Snowball. Any thread may ask."""

import threading

import snowballstemmer

_stemmer, _lock = snowballstemmer.stemmer("english"), threading.Lock()


def english_stem(word: str) -> str:
    with _lock:  # the stemmer keeps the word in itself
        return str(_stemmer.stemWord(word))
