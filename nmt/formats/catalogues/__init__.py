"""Translators' bilingual files: gettext's PO and MO, XLIFF and TMX."""
