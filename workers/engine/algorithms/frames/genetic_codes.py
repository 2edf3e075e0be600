"""NCBI's genetic codes, by number. It imports no NumPy, since `--help` lists them."""

from itertools import product

STANDARD = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"
"""For AAA, AAC, AAG, AAT, ACA and so on."""

# Each code's departures from the standard one. Those that have none differ in their start codons.
GENETIC_CODES = {
    1: "",
    2: "AGA=* AGG=* ATA=M TGA=W",
    3: "ATA=M CTA=T CTC=T CTG=T CTT=T TGA=W",
    4: "TGA=W",
    5: "AGA=S AGG=S ATA=M TGA=W",
    6: "TAA=Q TAG=Q",
    9: "AAA=N AGA=S AGG=S TGA=W",
    10: "TGA=C",
    11: "",
    12: "CTG=S",
    13: "AGA=G AGG=G ATA=M TGA=W",
    14: "AAA=N AGA=S AGG=S TAA=Y TGA=W",
    15: "TAG=Q",
    16: "TAG=L",
    21: "AAA=N AGA=S AGG=S ATA=M TGA=W",
    22: "TAG=L TCA=*",
    23: "TTA=*",
    24: "AGA=S AGG=K TGA=W",
    25: "TGA=G",
    26: "CTG=A",
    27: "TAA=Q TAG=Q TGA=W",
    28: "TAA=Q TAG=Q TGA=W",
    29: "TAA=Y TAG=Y",
    30: "TAA=E TAG=E",
    31: "TAA=E TAG=E TGA=W",
    32: "TAG=W",
    33: "AGA=S AGG=K TAA=Y TGA=W",
}


def amino_acids(genetic_code: int) -> str:
    """Like `STANDARD`."""
    changes = dict(change.split("=") for change in GENETIC_CODES[genetic_code].split())
    codons = map("".join, product("ACGT", repeat=3))
    return "".join(changes.get(codon, usual) for codon, usual in zip(codons, STANDARD, strict=True))
