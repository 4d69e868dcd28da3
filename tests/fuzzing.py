"""Raw material for the property-based tests and for benchmarks/fuzz_inputs.py."""

OPTIONS = ("copper", "12", "A window", "None")
REPLY_PIECES = [
    *"0 1 12 1,000 1/0 3.5 . , - + = * ** $ % ( ) { } : ? ^ / ½ ² − e9 A B I a x".split(),  # noqa: SIM905
    *(" ", "\n", "Answer: ", "the answer is ", "final answer", "#### ", "\\boxed{", "\\frac{"),
    *("\\text{", "\\(", "<<", "<think>", "</think>", "<answer>", "Question: ", "Q1: ", "Wait, "),
    *(" or ", " and ", " not ", " so ", "Check: ", "one ", "hundred ", "million ", "(B) ", "1. "),
    *("copper ", "is correct ", "I forgot ", "\ud83d", "\x00", "\u2028", "٣"),
]
FILE_PIECES = [
    *(bytes([byte]) for byte in b"\",;\t\n\r{}[]:\\'&*!|#-\x00\xff\xe9 0"),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"null", b"1e999", b"\\ud800", b"<<: ", b"NaN", b"[]", b"{}"),
]


def mutated(content, rng):
    """`content` with a few bytes replaced, inserted, dropped or repeated."""
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 20, len(content)])
        piece = rng.choice([b"", rng.randbytes(1), content[start:end] * 2, *FILE_PIECES])
        content = content[:start] + piece + content[end:]
    return content
