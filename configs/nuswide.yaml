# Table 1 of the SCSL paper: NUS-WIDE's multi-label images, half for training.
# Every row chooses its parameters on held-out training items. Add --tune to cross-validate
# them in full, as the paper does.
dataset:
  path: data/nuswide.h5
  source: {kind: nuswide, root: data/nuswide, concepts: 21, split: {test: 0.5, seed: 0}}
  subset: multi-label
  shape: {train: 51875, test: 51875, labels: 21, views: {image: 500, text: 1000}}
preprocess: {image: [l2], text: [l2]}
methods:
  # As in the paper, PCA comes before every baseline.
  cca: &baseline {preprocess: [l2, {pca: 0.95}]}
  kcca: *baseline
  cca-3v: *baseline
  blm: *baseline
  pls: *baseline
  kpls: *baseline
  gmlda: *baseline
  scm: *baseline
  jfssl: *baseline
  ml-cca: *baseline
  scsl: {dim: 20}
evaluation: {relevance: any}  # the paper states no rule: see docs/how-to/tables.md
table: {style: paper, names: {ml-cca: ML-CCA}}
figures:  # to name sweep is to have a report run it, for the paper's Fig. 5
  draw: [sweep, precision-recall, precision-scope, per-label, objective, label-correlation, times]
published:
  source: Xu, Zhu and Zhao, Table 1
  map:
    cca:    {image->text: 0.2436, text->image: 0.2375, average: 0.2406}
    kcca:   {image->text: 0.2594, text->image: 0.2421, average: 0.2508}
    cca-3v: {image->text: 0.2911, text->image: 0.2436, average: 0.2674}
    blm:    {image->text: 0.2413, text->image: 0.2271, average: 0.2342}
    pls:    {image->text: 0.2642, text->image: 0.2537, average: 0.2590}
    kpls:   {image->text: 0.2752, text->image: 0.2588, average: 0.2670}
    gmlda:  {image->text: 0.2794, text->image: 0.2598, average: 0.2696}
    scm:    {image->text: 0.3826, text->image: 0.3579, average: 0.3703}
    jfssl:  {image->text: 0.3958, text->image: 0.3523, average: 0.3742}
    ml-cca: {image->text: 0.3896, text->image: 0.3612, average: 0.3754}
    scsl:   {image->text: 0.4113, text->image: 0.3787, average: 0.3950}
