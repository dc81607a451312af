"""The limits of a request, which the terminal and the page share."""

MAX_WORDS = 200
MAX_WORD_LENGTH = 100
MAX_TERM_WORDS = 4
MAX_SENTENCE_LENGTH = 300
MAX_BENCHMARK_SETS = 10_000
MAX_STEPS = 10

# Each word's sentences take memory, so a request for more words is read one step at a time.
MANY_WORDS = 30
