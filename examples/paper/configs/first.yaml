# The main table's first dataset. How the joint tables and figures look is set here.
name: first
dataset:
  path: data/first.h5
  source:
    kind: synthetic
    train: 500
    test: 300
    labels: 8
    views: {image: 64, text: 40}
    seed: 1
methods:
  cca: &ridges {ridge: {grid: [0.1, 1, 10]}}  # every row gets three candidates
  pls: {dim: {grid: [5, 10, 20]}}
  gmlda: *ridges
  regression: *ridges
  scsl: *ridges
tuning: {folds: 3}
repeats: {count: 3, vary: split}
table:
  label: tab:main
  percent: true
  digits: 1
  underline: true
  columns: [image->text, text->image, rank]
  names: {first: Set A, second: Set B, third: Set C, scsl: SCSL (ours)}
  groups:
    Without labels: [cca, pls]
    With labels: [gmlda, regression, scsl]
figures: {ours: scsl, height: 1.4, draw: [precision-recall]}
