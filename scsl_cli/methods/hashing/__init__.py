"""Cross-modal hashing: methods whose embeddings are codes of -1 and +1, ranked by Hamming distance.

Their penalties are absolute, as their authors have them. The authors' values suit narrow features
of about unit length, so a penalty that is left unset is chosen on the data. With its penalty given,
a fit is the same under every `database` mode. In Python, `transform` always uses the view's own
hash function.

`lemon` and `ocmfh` are online: they see the training items once, a `chunk` at a time.

No baseline builds an n × n matrix. Time and memory grow linearly with the training items, except
that the time of `seph` grows with the square of its `sample`.
"""
