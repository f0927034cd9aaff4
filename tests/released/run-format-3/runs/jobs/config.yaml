name: jobs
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
  path: data/jobs.h5
preprocess:
  image:
  - standardize
methods:
  scsl:
    method: scsl
    dim: 3
    tune: false
  cca:
    method: cca
    dim: 3
    tune: true
    preprocess:
      '*':
      - l2
      - pca: 4
  scratch:
    method: scratch
    landmarks: 20
    bits: 8
    database: learnt
    tune: false
  dscmr:
    method: dscmr
    hidden:
    - 8
    dim: 4
    epochs: 2
    tune: false
  mine:
    method: mine.py:Mine
    ridge: 30.0
    tune: false
  subclass:
    method: mine.py:Subclass
    dim: 2
    tune: false
    reuse: v1
  ppr:
    method: ppr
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
  gallery: train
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
  width: auto
  height: 1.7
  font: STIXGeneral
  font_size: 8.0
  top_n: []
output: runs/jobs
