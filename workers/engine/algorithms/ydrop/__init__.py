"""Gapped extension of `seeds`' segments, until the score falls `ydrop` below its best (Zhang et al. 1998).

anchors ──▶ tiles ──▶ sweep ──▶ gapped
where to    bounded   the DP    joins tiles into alignments, best first,
start       pieces    of a tile so that no two share a pair
"""
