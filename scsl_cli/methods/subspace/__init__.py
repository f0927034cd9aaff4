"""The classical baselines, which map each view into a shared real-valued space.

`dim` is capped at what the data allows. A `ridge` penalises the squared weights. It is a multiple
of the view's mean eigenvalue, so it does not depend on the view's overall scale. `pls`, `blm` and
`gmblm` do follow the views' variances, so standardise views of unlike scale first. With `ridge: 0`
and more items than features, `cca`, `mcca`, `cca-3v`, `mvda`, `scm`, `regression` and `scsl` ignore
the scale of each column, up to a ratio of about 10¹¹.

A view with more features than items is solved exactly in the span of its items, so d then counts
as n in the costs. A sparse view stays sparse through `l2` and `sqrt`.

A sparse view counts as wide if d × min(d, n) is above 25 million. `scsl`, `regression`, `cca` and
`scm` solve such a view by conjugate gradients, which needs a `ridge` above 0. `cca` and `scm` do
this for only one of their two views. For the other methods, reduce it first with `{pca: N}`.
"""
