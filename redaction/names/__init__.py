"""Detect personal names in free text. A lexicon classifies most candidates, and an NER model classifies the rest."""
