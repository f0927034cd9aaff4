name: added
dataset:
  source:
    kind: arrays
    all:
      views:
        image: f.npz:image
        text: f.npz:text
      labels: f.npz:labels
    split:
      test: 0.4
      seed: 0
    vocabulary: {}
  subset: all
  download: []
  path: data/added.h5
preprocess: {}
methods:
  cca:
    method: cca
    dim: 2
    tune: true
  scsl:
    method: scsl
    dim: 3
    tune: false
training:
  label_noise: 0.0
  label_share: 1.0
  row_share: 1.0
evaluation:
  metrics: []
  ap: full
  divisor: hits
  directions: []
tuning:
  folds: 5
repeats:
  count: 1
  vary: seed
seed: 0
table:
  names: {}
  groups: {}
  bold: true
  underline: false
  columns: []
  metrics: []
  std: true
  chance: true
  notes: true
  width: auto
figures:
  draw:
  - precision-recall
  - precision-scope
  - radius-curve
  - recall-at-k
  - variants
  - per-label
  - examples
  - sweep
  - objective
  - label-correlation
  - times
  width: auto
  height: 1.7
  font: STIXGeneral
  font_size: 8.0
  top_n: []
output: runs/added
