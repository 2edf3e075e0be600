import random
import shutil
import subprocess

import pytest

EXAMPLES = "run align --queries queries.fa --targets targets.fa --pairing all --strand both"


def test_the_example_queries_are_placed(seqwarp):
    rows = [line.split("\t") for line in seqwarp(f"{EXAMPLES} --format sam").stdout.decode().splitlines()[4:]]
    primaries = [row for row in rows if not int(row[1]) & 256]
    assert [(*row[:4], len(row[9])) for row in primaries] == [
        ("exact", "0", "amplicon1", "21", 60),
        ("edited", "0", "amplicon1", "1", 117),
        ("reversed", "16", "amplicon2", "11", 92),
    ]
    bare = seqwarp(f"{EXAMPLES} --format sam --no-keep-letters").stdout.decode().splitlines()[4:]
    assert [line.split("\t") for line in bare] == [[*row[:9], "*", "*", *row[11:]] for row in rows]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--scoring edit --mode local", "edit distance has no local mode"),
        ("--no-cigar -o out.sam", "sam needs a job with cigar=true"),
    ],
)
def test_flags_that_clash_are_explained(seqwarp, flags, cause):
    assert seqwarp(f"{EXAMPLES} {flags}", status=2).stderr == f"error: {cause}\n"


@pytest.mark.skipif(not shutil.which("samtools"), reason="needs samtools")
@pytest.mark.parametrize("mode", ["local", "global", "semiglobal"])
def test_samtools_reads_the_sam_and_finds_the_same_distances(seqwarp, tmp_path, mode):
    def samtools(line):
        done = subprocess.run(["samtools", *line.split()], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    genome = "".join(random.Random(0).choices("ACGT", k=300))
    edited = f"TTTTT{genome[40:90]}N{genome[91:130]}{genome[134:170]}GG{genome[170:220]}"
    queries = {
        "forward": edited,
        "reverse": edited[::-1].translate(str.maketrans("ACGT", "TGCA")),
        "@rna(é)": genome[10:60].replace("T", "U").lower(),
        "empty": "",
        "one": "A",
        "unknown": "NNNN",
    }
    targets = {"genome": genome, "odd(1)": genome[100:200], "one": "C"}
    fastq = (f"@{name}\n{text}\n+\n{('5?I' * 99)[: len(text)]}\n" for name, text in queries.items())
    fasta = "".join(f">{name}\n{text}\n" for name, text in targets.items())
    (tmp_path / "queries.fa").write_text("".join(fastq))
    (tmp_path / "targets.fa").write_text(fasta + ">empty\n")
    (tmp_path / "reference.fa").write_text(fasta.replace("(1)", "_1_"))
    seqwarp(f"{EXAMPLES} --mode {mode} -o out.sam")

    records = [line for line in (tmp_path / "out.sam").read_text().splitlines() if not line.startswith("@")]
    assert sum(not int(line.split("\t")[1]) & 256 for line in records) == len(queries)
    assert not any(int(line.split("\t")[1]) & 260 == 260 for line in records)
    samtools("view -b -o out.bam out.sam")
    assert samtools("view out.bam").splitlines() == records
    samtools("sort -o sorted.bam out.bam")
    samtools("index sorted.bam")
    samtools("calmd sorted.bam reference.fa")  # which warns of any NM that it finds wrong
    assert "\tsequences:\t5\n" in samtools("stats sorted.bam")  # it skips the empty one
