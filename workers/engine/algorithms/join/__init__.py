"""Seed and extend for proteins: joins both sides' spaced seeds over a reduced alphabet, as DIAMOND does (Buchfink,
Xie and Huson 2015), and extends with gaps as BLAST does (Altschul et al. 1997).

    queries ──▶ table of seeds ──┐
                                 ├──▶ seed hits ──▶ like windows ──▶ anchors ──▶ boxes
    targets, streamed past ──────┘                  32 letters'      gap-free    X-drop with gaps,
                                                    classes          score       best anchor first

To use it, read `engine`. `seeds` has the alphabet and the shapes, and `interface` what each stage must return.
"""
