"""Made-up sequences, for examples."""

from itertools import product
from random import Random

from workers.engine.algorithms.frames.genetic_codes import STANDARD

Files = dict[str, dict[str, str]]
"""For each role, the text of its files by name."""

READ_BASES, READ_ERROR_RATE = 150, 0.005


class Synthetic(Random):
    def dna(self, length: int) -> str:
        return "".join(self.choices("ACGT", k=length))

    def protein(self, length: int) -> str:
        return "".join(self.choices("ACDEFGHIKLMNPQRSTVWY", k=length))

    def gene(self, protein: str) -> str:
        codons = [*zip(map("".join, product("ACGT", repeat=3)), STANDARD, strict=True)]
        return "".join(self.choice([codon for codon, meaning in codons if meaning == each]) for each in f"{protein}*")

    def substitute(self, dna: str, at: int) -> str:
        return dna[:at] + self.choice("ACGT".replace(dna[at], "")) + dna[at + 1 :]

    def mutate(self, dna: str, share: float) -> str:
        """Change about this share of the bases: mostly to another, now and then to none or to two."""
        lengths = 0, *[1] * 18, 2
        return "".join(self.dna(self.choice(lengths)) if self.random() < share * 4 / 3 else base for base in dna)

    def diverge(self, protein: str, share: float) -> str:
        return "".join(self.protein(1) if self.random() < share else letter for letter in protein)

    def reads(self, genome: str, coverage: int) -> str:
        """FASTQ from both strands, with a low quality at each error."""
        return "".join(self._read(f"read{i}", genome) for i in range(len(genome) * coverage // READ_BASES))

    def _read(self, name: str, genome: str) -> str:
        start = self.randrange(len(genome) - READ_BASES + 1)
        read, quality = genome[start : start + READ_BASES], ["F"] * READ_BASES
        if self.random() < 0.5:
            read = reverse_complement(read)
        for at in range(READ_BASES):
            if self.random() < READ_ERROR_RATE:
                read, quality[at] = self.substitute(read, at), ","
        return f"@{name}\n{read}\n+\n{''.join(quality)}\n"


def reverse_complement(dna: str) -> str:
    return dna[::-1].translate(str.maketrans("ACGT", "TGCA"))


def fasta(records: dict[str, str]) -> str:
    return "".join(f">{header}\n{sequence}\n" for header, sequence in records.items())
