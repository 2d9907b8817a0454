"""Each shipped workload on a tiny example, with how it is made parallel."""

from bench._report.slides.content import Grid, Slide


def _slide(title: str, notes: str, *rows: str) -> Slide:
    return Slide(title, Grid(tuple(tuple(row.split("|")) for row in rows), True), notes)


EXAMPLES = {
    "gapmap": _slide(
        "gapmap finds a residue's column: here the 6th stands in column 10",
        "A row of an alignment has residues, and dashes for gaps. Where does the sixth residue "
        "stand? We cut the row into blocks, and count the residues of all blocks at the same time. "
        "That reads every byte, and is the part that a GPU takes over. The CPU adds up the counts. "
        "Five residues come before the third block, so the sixth is the first one in it, the C in "
        "column 10. Real blocks have 4,096 columns.",
        "Cut into blocks|A--C|G-TA|-C-G",
        "Count, in parallel|2|3|2",
        "Residues before it|0|2|5",
        "Scan one block|||column 10",
    ),
    "revcomp": _slide(
        "revcomp reads the other strand of DNA: 1 byte out for each byte in",
        "The other strand runs backwards, with A for T and C for G. Each block can be turned round "
        "by itself, so all are done at the same time, and each is written to the mirrored place.",
        "Cut into blocks|AAC|GTT|CGA",
        "Flip each, in parallel|GTT|AAC|TCG",
        "Write them backwards|TCG|AAC|GTT",
    ),
    "kmers": _slide(
        "kmers gives each window of DNA a number: 8 bytes out for each byte in",
        "A k-mer is a window of k letters, here three. It counts as the same on either strand, so "
        "we keep the one that sorts first, with two bits for each letter. Windows do not depend on "
        "each other, so all are done at the same time.",
        "The row|ACGTT",
        "Windows, in parallel|ACG|CGT|GTT",
        "Other strand|CGT|ACG|AAC",
        "The smaller, coded|6|6|1",
    ),
    "chisq": _slide(
        "chisq scores many models against the same data, with 4 operations a point",
        "Each model is scored by the sum of its squared errors, here with every sigma equal to "
        "one. Models do not depend on each other, so all are done at the same time. A long one is "
        "cut into segments too.",
        "The data|(1,2)",
        "The models|(1,4)|(2,2)|(4,3)",
        "Squared errors, in parallel|0+4|1+0|9+1",
        "Their sums|4|1|10",
    ),
    "neuron": _slide(
        "neuron simulates independent cells, with 38 operations a step",
        "Each neuron has a few numbers for its state, which every step changes a little. Neurons "
        "do not depend on each other, so all are done at the same time. The data is copied only "
        "once, so more steps mean more work for the same copying.",
        "Send the cells|v₁|v₂|v₃",
        "Step, in parallel|v₁+dv₁|v₂+dv₂|v₃+dv₃",
        "Repeat|many steps, no copies",
        "Fetch them|v₁|v₂|v₃",
    ),
    "spmv": _slide(
        "spmv multiplies a sparse matrix by a vector, with 2 operations an entry",
        "Most entries of the matrix are zero, shown as dots, and are not stored. Each row gives "
        "one number of the answer, so all rows are done at the same time.",
        "The vector|(1,2,3)",
        "The rows|(2,·,1)|(·,4,·)|(1,1,·)",
        "Multiply, in parallel|2+3|8|1+2",
        "The product|5|8|3",
    ),
    "matmul": _slide(
        "matmul multiplies dense matrices: 2n³ operations on 2n² numbers",
        "Each row of A, with all of B, gives a row of the answer, so all rows are done at the same "
        "time. The work grows faster than the data, which is good for a GPU.",
        "All of B|(5,6),(7,8)",
        "Rows of A|(1,2)|(3,4)",
        "Multiply, in parallel|(5+14,6+16)|(15+28,18+32)",
        "The product|(19,22)|(43,50)",
    ),
}


def example_of(workload: str, is_shipped: bool, size: str) -> Slide:
    if is_shipped:
        return EXAMPLES[workload]
    return _slide(
        f"{workload} cuts its {size} of input into tiles that are independent",
        "No tile needs the answer of another, so any number can be done at the same time, on the "
        "cores of a CPU or on a GPU.",
        "Cut the input|tile 1|tile 2|tile 3",
        "Work, in parallel|kernel|kernel|kernel",
        "Join the parts|the answer",
    )
