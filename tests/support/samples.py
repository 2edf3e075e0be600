"""Sample sheets, and the names that instruments give their files."""

from pathlib import PurePosixPath

from workers.engine.input.samples.reads import assign_files
from workers.engine.input.samples.sheet import read_sheet

V1 = """\
[Header]
IEMFileVersion,4
Description,"Wards 3, 4; repeat"

[Reads]
76
76

[Data]
Sample_ID,Sample_Name,index,Sample_Project,Description
007,liver,ACGTACGT,Zoë,"left, frozen"
008,,TTGGCCAA,Zoë,
"""
V2 = """\
[Header]
FileFormatVersion,2

[Reads]
Read1Cycles,101
Read2Cycles,101

[BCLConvert_Data]
Lane,Sample_ID,Index
1,a,AAAA
2,a,AAAA
2,a,CCCC
2,b,GGGG

[Cloud_Data]
Sample_ID,ProjectName
a,soil
stranger,sea
"""
PLAIN = """\
sample,fastq_1,fastq_2,dose
x,x1_1.fq.gz,x1_2.fq.gz,1.5
y,y.fq,,
x,more/x2_1.fq.gz,more/x2_2.fq.gz,1.5
"""


def assign(text, names):
    assignment = assign_files(read_sheet(text.encode(), "sheet.csv"), [*map(PurePosixPath, names)])
    assignment.files = {sample: [*map(str, paths)] for sample, paths in assignment.files.items()}
    return assignment


def illumina(name, lanes=(1,), reads=("R1", "R2")):
    return [f"{name}{f'_L00{lane}' if lane else ''}_{read}_001.fastq.gz" for lane in lanes for read in reads]


def minknow(label, verdict="pass", top="", flow_cell="FAX1"):
    name = f"{flow_cell}_{verdict}_{label}_0a1b2c3d_4e5f6a7b"
    return [f"{top}fastq_{verdict}/{label}/{name}_{n}.fastq.gz" for n in (2, 10)]


MINKNOW = [*minknow("barcode01"), *minknow("barcode12"), *minknow("unclassified"), *minknow("barcode01", "fail")]
