"""What a glossary gives on Wagtail's messages, for a model trained on software/train.

The 100 nouns are model-labelled. They were written down and checked against Wagtail's own German
before anything was tuned on them.
"""

import argparse
import time

from measure import wagtail

import nmt

NOUNS = """
page:Seite image:Bild document:Dokument collection:Sammlung user:Benutzer group:Gruppe site:Website
snippet:Schnipsel workflow:Workflow task:Aufgabe redirect:Weiterleitung locale:Locale draft:Entwurf
revision:Revision comment:Kommentar reply:Antwort permission:Berechtigung password:Passwort
account:Konto field:Feld form:Formular file:Datei title:Titel link:Link editor:Editor
translation:Übersetzung language:Sprache alias:Alias subpage:Unterseite preview:Vorschau
report:Bericht action:Aktion error:Fehler search:Suche result:Ergebnis tag:Schlagwort
heading:Überschrift content:Inhalt version:Version date:Datum status:Status type:Typ name:Name
username:Benutzername email:E-Mail notification:Benachrichtigung setting:Einstellung menu:Menü
block:Block item:Element object:Objekt model:Modell value:Wert option:Option format:Format
size:Größe width:Breite height:Höhe description:Beschreibung text:Text label:Bezeichnung
table:Tabelle row:Zeile column:Spalte caption:Beschriftung submission:Einreichung query:Abfrage
promotion:Hervorhebung history:Historie usage:Verwendung privacy:Privatsphäre
visibility:Sichtbarkeit restriction:Restriktion moderation:Moderation administrator:Administrator
role:Rolle owner:Eigner member:Mitglied profile:Profil theme:Theme dashboard:Dashboard
sidebar:Seitenleiste panel:Panel toolbar:Werkzeugleiste shortcut:Tastaturkürzel keyboard:Tastatur
browser:Browser server:Server path:Pfad slug:Kurztitel hostname:Hostname port:Port level:Ebene
list:Liste schedule:Zeitplan word:Wort message:Meldung accessibility:Barrierefreiheit filter:Filter
window:Fenster
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--show", action="store_true", help="print each translation that changes")
    options = parser.parse_args()
    model = nmt.Translator.load(options.model)
    glossary = model.glossary(dict(item.split(":") for item in NOUNS.split()))
    pairs = [pair for pair in wagtail() if glossary.count_uses([pair[0]], [""])[0]]
    sources, references = zip(*pairs, strict=True)
    outputs = {"references": references}
    for title, terms in (("no glossary", None), ("glossary", glossary)):
        started = time.perf_counter()
        outputs[title] = model.translate(sources, glossary=terms, memory=False)
        print(f"{title}: {time.perf_counter() - started:.1f} s")
    for title, lines in outputs.items():
        terms, missing = glossary.count_uses(sources, lines)
        chrf = nmt.score(lines, references).chrf
        print(f"{title}: {1 - missing / terms:.1%} of {terms:,} terms are used, chrF {chrf:.2f}")
    for row in zip(sources, *outputs.values(), strict=True) if options.show else ():
        if row[-1] != row[-2]:
            print(*row, sep="\n  ")


if __name__ == "__main__":
    main()
