"""Mates: the two reads of one fragment, in two files or one after the other in one file.

They have one name, or names that differ only in a last `/1` and `/2`, or SRA's `.1` and `.2`.
The first records of each file decide, and all later ones are held to that.
"""
