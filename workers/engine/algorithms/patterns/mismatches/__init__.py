"""The search for substitutions: exact anchors find candidates, which are then compared a word at a time."""
