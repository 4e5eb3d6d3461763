// `score` at 32 bits of mantissa, as graphrec.similarity.ties.rounded gives it.
floor(score / 2.0 ^ (floor(log10(score) / log10(2.0)) - 32) + 0.5)
  * 2.0 ^ (floor(log10(score) / log10(2.0)) - 32)
