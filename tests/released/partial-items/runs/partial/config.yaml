name: partial
dataset:
  source:
    kind: arrays
    all:
      views:
        image: f.npz:image
        text: f.npz:text
      labels: f.npz:labels
    vocabulary: {}
  subset: all
  missing_views: true
  unlabelled: keep
  label_order: given
  download: []
  allow: []
  path: data/partial.h5
preprocess: {}
methods:
  ppr:
    method: ppr
    landmarks: 20
    tune: false
  pairs:
    method: ppr
    relevance: pair
    dim: 6
    landmarks: 20
    tune: false
  bank:
    method: cca
    dim: 2
    ridge: 1.0
    tune: false
    hubness: bank
training:
  label_noise: 0.2
  noise_kind: symmetric
  pair_noise: 0.1
  paired_share: 0.9
  label_share: 1.0
  row_share: 1.0
  separately: false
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
  style: full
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
  width: auto
  height: 1.7
  font: STIXGeneral
  font_size: 8.0
  top_n: []
output: runs/partial
