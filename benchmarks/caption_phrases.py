"""Model-labelled right answers for placing markup: German phrases, and what they are in English.

A caption is a case if it has a phrase once, and its translation has that phrase's English once.
"""

import itertools
import re

NOUNS = """
Mann:man Frau:woman Junge|Jungen:boy Mädchen:girl Kind:child|kid Hund:dog Bank:bench Buch:book
Hut:hat Hemd:shirt Jacke:jacket Kleid:dress Straße:street|road Strand:beach Ball:ball Tisch:table
Gitarre:guitar Fahrrad:bike|bicycle Gebäude:building Wand|Mauer:wall Baum:tree Boot:boat See:lake
Bühne:stage Gehweg:sidewalk Menschenmenge:crowd Rucksack:backpack Zeitung:newspaper Helm:helmet
Mikrofon:microphone Pferd:horse Schild:sign Fenster:window Zaun:fence Wiese:field|meadow|grass
Brücke:bridge Schürze:apron Lastwagen:truck Sofa:couch|sofa Felsen:rock Spielplatz:playground
Parkplatz:parking_lot Rettungsweste:life_jacket|life_vest Baseballschläger:baseball_bat|bat
Bauarbeiter:construction_worker Fußballspieler:soccer_player Neoprenanzug:wetsuit Leiter:ladder
Schaukel:swing Küche:kitchen Welle:wave Zigarette:cigarette Regenschirm|Schirm:umbrella
Handy|Mobiltelefon:cellphone|cell_phone|phone Trägershirt:tank_top Schwimmbecken:swimming_pool|pool
"""
ADJECTIVES = """
rot:red blau:blue grün:green gelb:yellow schwarz:black weiß:white braun:brown groß:large|big
klein:small|little jung:young alt:old älter:older|elderly asiatisch:Asian blond:blond|blonde
gestreift:striped belebt:busy|crowded lächelnd:smiling
"""
PREPOSITIONS = "auf:on|in|at in:in|on|into mit:with|in vor:in_front_of neben:next_to|beside"
OTHERS = """
sitzt|sitzen:sits?|(?:is_|are_)?sitting steht|stehen:stands?|(?:is_|are_)?standing
spielt|spielen:plays?|(?:is_|are_)?playing hält|halten:holds?|(?:is_|are_)?holding
springt|springen:jumps?|(?:is_|are_)?jumping liest:reads|(?:is_)?reading
schläft:sleeps|(?:is_)?sleeping wartet|warten:waits?|(?:is_|are_)?waiting
im_Freien|draußen:outside|outdoors im_Hintergrund:in_the_background im_Schnee:in_the_snow
Zwei_Männer:Two_men Zwei_Hunde:Two_dogs Drei_Männer:Three_men während:while|as
Gruppe_von_Menschen:group_of_people in_die_Luft:in(?:to)?_the_air
"""
_ARTICLE, _ENGLISH_ARTICLE = "(?:[Ee]in(?:e[mnr]?)?|[Dd](?:e[mnr]|ie|as))", "(?:[Aa]n?|[Tt]he)"


def _table(text):
    return [[f"(?:{x})".replace("_", " ") for x in item.split(":", 1)] for item in text.split()]


def _patterns():
    nouns = _table(NOUNS)
    adjectives = [(f"{a}e[mnrs]?", b) for a, b in _table(ADJECTIVES)]
    with_article = [(f"{_ARTICLE} {a}", f"{_ENGLISH_ARTICLE} {b}") for a, b in nouns]
    described = [
        (f"{_ARTICLE} {adjective[0]} {noun[0]}", f"{_ENGLISH_ARTICLE} {adjective[1]} {noun[1]}")
        for adjective, noun in itertools.product(adjectives, nouns)
    ]
    placed = [
        (f"{preposition[0]} {phrase[0]}", f"{preposition[1]} {phrase[1]}")
        for preposition, phrase in itertools.product(_table(PREPOSITIONS), with_article)
    ]
    return {
        "noun": nouns,
        "adjective": adjectives,
        "article and noun": with_article,
        "with an adjective": described,
        "with a preposition": placed,
        "verb or other": _table(OTHERS),
    }


def cases(sources, translations):
    """Each is (kind, row, the phrase's match, the match in the translation)."""
    for kind, patterns in _patterns().items():
        for pattern in patterns:
            german, english = (re.compile(rf"(?<![\w'-]){x}(?![\w'-])") for x in pattern)
            for row, (source, translation) in enumerate(zip(sources, translations, strict=True)):
                if len(german.findall(source)) == 1 == len(english.findall(translation)):
                    yield kind, row, german.search(source), english.search(translation)
