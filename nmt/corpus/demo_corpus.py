"""The demo's corpus: synthetic German and English, from a small model-written grammar.

Articles and adjectives agree with their noun in gender, number and case, and verbs with their
subject. The German verb comes second in a main clause, and last after "weil" or as a participle.
"""

import random

from nmt.datatypes import Pair

# Gender, German singular and plural, English singular and plural.
_BEINGS = [
    ("m", "Hund", "Hunde", "dog", "dogs"),
    ("m", "Mann", "Männer", "man", "men"),
    ("m", "Vogel", "Vögel", "bird", "birds"),
    ("m", "Koch", "Köche", "cook", "cooks"),
    ("f", "Frau", "Frauen", "woman", "women"),
    ("f", "Katze", "Katzen", "cat", "cats"),
    ("f", "Maus", "Mäuse", "mouse", "mice"),
    ("n", "Kind", "Kinder", "child", "children"),
    ("n", "Pferd", "Pferde", "horse", "horses"),
]
_THINGS = [
    ("m", "Ball", "Bälle", "ball", "balls"),
    ("m", "Hut", "Hüte", "hat", "hats"),
    ("f", "Blume", "Blumen", "flower", "flowers"),
    ("f", "Tasche", "Taschen", "bag", "bags"),
    ("n", "Buch", "Bücher", "book", "books"),
    ("n", "Boot", "Boote", "boat", "boats"),
]
_ADJECTIVES = [("klein", "small"), ("groß", "big"), ("schön", "pretty"), ("grau", "grey")]
# Singular, plural and participle in German, and then in English.
_VERBS = [
    ("sieht", "sehen", "gesehen", "sees", "see", "seen"),
    ("findet", "finden", "gefunden", "finds", "find", "found"),
    ("malt", "malen", "gemalt", "paints", "paint", "painted"),
    ("trägt", "tragen", "getragen", "carries", "carry", "carried"),
    ("wäscht", "waschen", "gewaschen", "washes", "wash", "washed"),
    ("versteckt", "verstecken", "versteckt", "hides", "hide", "hidden"),
]
_ADVERBS = [("heute", "today"), ("hier", "here"), ("manchmal", "sometimes")]
# For each article and gender: the article and the adjective's ending as subject, and as object.
_DECLENSION = {
    "the": {"m": "der e den en", "f": "die e die e", "n": "das e das e", "plural": "die en die en"},
    "a": {"m": "ein er einen en", "f": "eine e eine e", "n": "ein es ein es"},
}


def _phrase(rng: random.Random, is_object: bool) -> tuple[str, str, bool]:
    gender, *forms = rng.choice(_BEINGS + _THINGS if is_object else _BEINGS)
    plural = rng.random() < 0.3
    article = "the" if plural else rng.choice(["the", "a"])
    declined = _DECLENSION[article]["plural" if plural else gender].split()
    word, ending = declined[2:] if is_object else declined[:2]
    german, english = [word, forms[plural]], [article, forms[2 + plural]]
    if rng.random() < 0.4:
        stem, adjective = rng.choice(_ADJECTIVES)
        german.insert(1, stem + ending)
        english.insert(1, adjective)
    return " ".join(german), " ".join(english), plural


def _clause(rng: random.Random, subordinate: bool) -> Pair:
    (subject, doer, plural), (thing, done_to, _) = _phrase(rng, False), _phrase(rng, True)
    forms = rng.choice(_VERBS)
    verb, participle, does = forms[plural], "", forms[3 + plural]
    if rng.random() < 0.35:
        verb, participle = ("hat", "haben")[plural], forms[2]
        does = f"{('has', 'have')[plural]} {forms[5]}"
    english = f"{doer} {does} {done_to}"
    if subordinate:
        return f"weil {subject} {thing} {participle} {verb}", f"because {english}"
    if rng.random() < 0.3:
        adverb, when = rng.choice(_ADVERBS)
        return f"{adverb} {verb} {subject} {thing} {participle}", f"{when} {english}"
    return f"{subject} {verb} {thing} {participle}", english


def synthetic_pairs(count: int, seed: int = 0) -> list[Pair]:
    """No two have the same German side."""
    rng, pairs = random.Random(seed), dict[str, str]()
    while len(pairs) < count:
        clauses = [_clause(rng, i > 0) for i in range(1 + (rng.random() < 0.25))]
        german = ", ".join(" ".join(clause.split()) for clause, _ in clauses)
        english = " ".join(clause for _, clause in clauses)
        pairs[f"{german[0].upper()}{german[1:]}."] = f"{english.capitalize()}."
    return list(pairs.items())
