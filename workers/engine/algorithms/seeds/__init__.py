"""Seeds and gap-free extension for DNA, by LASTZ's rules (Harris 2007). `ydrop` goes on from here, with gaps.

genome ──▶ index ──▶ hits ──▶ segments
codes and  spaced    X-drop   entropy rule, ranking, and
bit planes seeds     both     the bound on depth
                     ways
"""
